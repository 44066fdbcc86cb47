"""Time from a click on Analyse to the painted result, against the model's own time."""

from statistics import median

from benchmarks.material import Material, parser, seconds
from benchmarks.served import chromium, serving
from itmsc import Analyzer

WARM_UP, ROUNDS = 3, 20

# Ends after the frame in which a new heatmap, with its picture loaded, is on screen.
CLICK_TO_PAINT = """async () => {
  const old = document.querySelector("#view .heatmap img");
  const start = performance.now();
  document.querySelector("#analyse").click();
  await new Promise((done) => {
    new MutationObserver(() => document.querySelector("#view .heatmap img") !== old && done())
      .observe(document.querySelector("#view"), { childList: true, subtree: true });
  });
  await document.querySelector("#view .heatmap img").decode();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
}"""


def main() -> None:
    material, analyzer = Material(parser(__doc__).parse_args().data), Analyzer.load()
    tweets, times = material.tweets(), []
    with serving() as server, chromium() as browser:
        page = browser.new_page()
        page.goto(server.url)
        for _ in range(WARM_UP + ROUNDS):
            photo, (text, _) = material.photo(), next(tweets)
            page.fill("#tweet textarea", text)
            page.set_input_files("#picture input", photo)
            page.wait_for_selector("#picture img")
            page.wait_for_timeout(700)
            chips = page.locator("#targets .chip.on button")
            while chips.count() > 1:
                chips.last.click()
                page.wait_for_timeout(200)
            target = [chips.first.get_attribute("aria-label") or ""] if chips.count() else None
            page.wait_for_timeout(200)
            painted = page.evaluate(CLICK_TO_PAINT)
            page.wait_for_selector("#view .summary")  # the explanation has left the model free
            times.append((painted, seconds(analyzer.analyze, text, photo, target)))
    painted, model = map(median, zip(*times[WARM_UP:], strict=True))
    print(f"painted {painted:.3f} s, model {model:.3f} s: {painted / model:.2f} times as long")


if __name__ == "__main__":
    main()
