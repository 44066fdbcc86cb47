"""Put the page together and serve it."""

import html
from functools import cache

import gradio as gr
from starlette.middleware import Middleware

from .api import add_api
from .engine import Engine
from .hosting import QUEUE_SIZE, SESSIONS
from .post_tab import PostTab
from .safety import Guard, GuardedBlocks
from .table_tab import TableTab
from .uploads import open_folder
from .widgets import STATIC

_HEADER = "<h1>ITMSC</h1><p>How a tweet feels about a target, and where the model looked.</p>"


def _text_block(markup: str, name: str) -> None:
    gr.HTML(markup, js_on_load=None, apply_default_css=False, elem_id=name)


def build(engine: Engine) -> gr.Blocks:
    page = GuardedBlocks(title="ITMSC", analytics_enabled=False)
    with page:
        _text_block(_HEADER, "header")
        with gr.Tabs():
            with gr.Tab("One post", id="post", elem_id="post-tab"):
                post = PostTab(engine)
            if engine.hosting.max_rows:
                with gr.Tab("A table of posts", id="table"):
                    TableTab(engine)
        info = engine.analyzer.info
        terms = html.escape(f"Checkpoint: {info.name}. Terms of its weights: {info.terms}")
        _text_block(
            f"<p>{terms} English only. Uploads are deleted an hour after their last use.</p>",
            "terms",
        )
        add_api(engine)
        # The examples are analysed while the first visitor reads the page.
        page.load(cache(post.prepare_examples), queue=False, api_visibility="private")
    return page.queue(max_size=QUEUE_SIZE, api_open=False)


def serve(engine: Engine) -> gr.Blocks:
    """Start serving, and return at once."""
    open_folder()
    page = build(engine)
    fonts = ["system-ui", "Segoe UI", "Helvetica Neue", "Arial", "sans-serif"]
    page.launch(
        prevent_thread_lock=True,
        theme=gr.themes.Base(
            primary_hue="indigo", neutral_hue="slate", font=fonts, font_mono=["monospace"]
        ),
        css_paths=[STATIC / "page.css", STATIC / "post.css", *sorted(STATIC.glob("table*.css"))],
        footer_links=["api"],
        max_file_size=engine.hosting.max_upload_mb * 2**20,
        state_session_capacity=SESSIONS,
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        app_kwargs={"middleware": [Middleware(Guard)]},
    )
    return page
