"""A whole training run, from a recipe to a checkpoint folder."""

from pathlib import Path

import torch

from itmsc.backbones import pin
from itmsc.captioning import outside_captioner
from itmsc.checkpoint import Checkpoint, check_destination, save_checkpoint
from itmsc.config import BUILT_IN, Backbone, ModelConfig
from itmsc.data.albums import Photo
from itmsc.model.system import System
from itmsc.pictures import model_pixels
from itmsc.training.captioner import CaptionerTraining
from itmsc.training.corpus import Corpus, read_corpus
from itmsc.training.gate import FEWEST_POSTS, fit_gate
from itmsc.training.joint import fit_temperature, predict, train_joint
from itmsc.training.locator import train_locator
from itmsc.training.loop import Scores
from itmsc.training.lora import add_lora
from itmsc.training.mixing import Mixer
from itmsc.training.recipe import Recipe
from itmsc.training.report import Report, dev_scores, report_files, summary
from itmsc.training.tagger import train_tagger
from itmsc.training.workshop import Workshop


def _trainable_parts(shop: Workshop, corpus: Corpus) -> ModelConfig:
    """The recipe's model, less each part that has no data: no untrained part is ever served."""
    config, pictured = shop.recipe.model, len(corpus.pictured)
    changes: dict[str, object] = {}
    if config.captioner == BUILT_IN and not (shop.recipe.captions and (pictured or corpus.boxes)):
        changes["captioner"] = None
    if config.locator and not corpus.boxes:
        changes["locator"] = False
    if config.gate == "calibrated" and pictured < FEWEST_POSTS:
        changes["gate"] = "none"
    if config.picture and not pictured and not corpus.boxes:
        changes |= {"picture": None, "captioner": None, "gate": "none"}
    if changes:
        shop.say(f"Left out of the model, for want of data to train them: {', '.join(changes)}.")
    changes |= {"box_trained": bool(corpus.boxes), "tagger": bool(shop.recipe.tags)}
    return config.model_copy(update=changes)


def _new_system(shop: Workshop, corpus: Corpus, start: Checkpoint | None) -> System:
    config = start.manifest.model if start else _trainable_parts(shop, corpus)
    # A frozen backbone can stay in low precision; one that is tuned cannot.
    dtype = shop.dtype if config.lora_rank else torch.float32
    torch.manual_seed(shop.recipe.seed)
    system = start.build(dtype) if start else System(config, dtype)
    if config.lora_rank:
        add_lora(system)
    if start:
        start.restore(system)
    return system.to(shop.device).eval()


def _generated_captions(shop: Workshop, system: System, corpus: Corpus) -> dict[Photo, str]:
    rows = (row for split in corpus.sentiment for row in split.train + split.dev)
    photos = list(dict.fromkeys(row.photo for row in rows if row.photo and not row.caption))
    if not photos or not system.config.captioner:
        return {}
    if captioner := system.captioner:
        wholes = [picture[0] for picture in shop.pictures(photos)]
        captions = shop.each(
            "captions", wholes, lambda w: captioner.describe(torch.stack(w).to(shop.device).float())
        )
    else:
        describe = outside_captioner(system.config, shop.device, shop.recipe.bfloat16, shop.store)
        assert describe
        captions = shop.each(
            "captions", photos, lambda some: describe([model_pixels(p.read()) for p in some])
        )
    return dict(zip(photos, captions, strict=True))


def _pinned(recipe: Recipe) -> Recipe:
    backbones = {part: pin(value) for part, value in recipe.model if isinstance(value, Backbone)}
    return recipe.model_copy(update={"model": recipe.model.model_copy(update=backbones)})


def train(
    recipe: Recipe, data: Path, out: Path, cache: Path, start: Checkpoint | None = None
) -> Report:
    """Train from the backbones, or fine-tune `start`. Run it again to resume after a kill.

    Fine-tuning changes the text encoder and the network, and keeps the other parts.
    """
    check_destination(out)
    out = out.resolve()
    shop = Workshop(_pinned(recipe), data, out.with_name(out.name + ".run"), cache)
    processes = shop.accelerator.num_processes
    shop.say(
        f"Training on {shop.device.type}"
        + (f" in {processes} processes." if processes > 1 else ".")
    )
    corpus = read_corpus(shop)
    system = _new_system(shop, corpus, start)
    history: dict[str, list[Scores]] = {}
    report: Report = {"history": history}

    captions = None
    if not start and system.config.captioner == BUILT_IN:
        captions = CaptionerTraining(shop, [row.photo for row in corpus.pictured if row.photo])
        system.captioner, history["captioner"] = captions.captioner, captions.imitate()
    if not start and system.locator:
        history["locator"] = train_locator(shop, system.locator, corpus)
    mixer = Mixer(shop, system, corpus, _generated_captions(shop, system, corpus))
    if not start and system.gate:
        fit_gate(system.gate, [query for _, query in mixer.donors])

    dev = [row for split in corpus.sentiment for row in split.dev]
    queries, labels = mixer.queries(dev), torch.tensor([row.label for row in dev])
    if start:
        logits = predict(shop, system, queries)
        report["before"] = dev_scores(logits / float(system.temperature), labels)
    origin = repr(start.manifest.shards) if start else None
    history["joint"] = train_joint(shop, system, corpus, mixer, origin)
    logits = predict(shop, system, queries)
    if recipe.mixing.calibrate:
        system.temperature.fill_(fit_temperature(logits, labels))
    report["after"] = dev_scores(logits / float(system.temperature), labels)
    if captions:
        history["polish"] = captions.polish()
    if not start and system.config.tagger:
        history["tagger"] = train_tagger(shop, system, corpus)

    report |= {"skipped_rows": corpus.skipped_rows, "unusable_pictures": corpus.unusable_pictures}
    if shop.accelerator.is_main_process:
        save_checkpoint(
            system,
            out,
            name=recipe.name,
            terms=recipe.terms,
            recipe=recipe.model_dump(mode="json", exclude={"model", "name", "terms"}),
            extras=report_files(report, recipe.name, recipe.terms),
        )
    shop.say(f"\n{summary(report)}\nSaved the checkpoint and its report in {out}")
    shop.accelerator.end_training()
    return report
