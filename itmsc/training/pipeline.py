"""A whole training run, from a recipe to a checkpoint folder."""

from pathlib import Path

import torch

from itmsc.checkpoint.hub import fetch, pin
from itmsc.checkpoint.storage import (
    Checkpoint,
    build_system,
    build_tokenizer,
    check_destination,
    save_checkpoint,
)
from itmsc.config import BUILT_IN, Backbone, ModelConfig
from itmsc.data.images import ImageRef
from itmsc.inference.captioning import load_captioner
from itmsc.inputs.pictures import model_pixels
from itmsc.model.encoders.text import TextEncoder
from itmsc.model.system import System
from itmsc.training.captioner import CaptionerTraining
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import Corpus, read_corpus
from itmsc.training.gate import FEWEST_POSTS, fit_gate
from itmsc.training.joint import fit_temperature, predict, train_joint
from itmsc.training.locator import train_locator
from itmsc.training.loop import Scores
from itmsc.training.lora import add_lora
from itmsc.training.recipe import Recipe
from itmsc.training.report import Report, dev_scores, report_files, summary
from itmsc.training.sampling import Sampler
from itmsc.training.tagger import train_tagger


def _trainable_parts(context: TrainingContext, corpus: Corpus) -> ModelConfig:
    """The recipe's model, less each part that has no data: no untrained part is ever served."""
    config, pictured = context.recipe.model, len(corpus.pictured)
    changes: dict[str, object] = {}
    if config.captioner == BUILT_IN and not (
        context.recipe.captions and (pictured or corpus.boxes)
    ):
        changes["captioner"] = None
    if config.locator and not corpus.boxes:
        changes["locator"] = False
    if config.gate == "calibrated" and pictured < FEWEST_POSTS:
        changes["gate"] = "none"
    if config.picture and not pictured and not corpus.boxes:
        changes |= {"picture": None, "captioner": None, "gate": "none"}
    if changes:
        context.say(f"Left out of the model, for want of data to train them: {', '.join(changes)}.")
    changes |= {"box_trained": bool(corpus.boxes), "tagger": bool(context.recipe.tags)}
    return config.model_copy(update=changes)


def _new_system(context: TrainingContext, corpus: Corpus, start: Checkpoint | None) -> System:
    config = start.manifest.model if start else _trainable_parts(context, corpus)
    # A frozen backbone can stay in low precision; one that is tuned cannot.
    dtype = context.dtype if config.lora_rank else torch.float32
    torch.manual_seed(context.recipe.seed)
    system = build_system(config, TextEncoder(fetch(config.text), dtype))
    if config.lora_rank:
        add_lora(system)
    if start:
        start.restore(system)
        system.captioner = start.load_captioner()
    return system.to(context.device).eval()


def _generated_captions(
    context: TrainingContext, system: System, corpus: Corpus
) -> dict[ImageRef, str]:
    rows = (row for split in corpus.sentiment for row in split.train + split.dev)
    photos = list(dict.fromkeys(row.photo for row in rows if row.photo and not row.caption))
    describe = load_captioner(system.config, system.captioner, context.runtime, context.cache)
    if not photos or not describe:
        return {}
    captions = context.each(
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
    context = TrainingContext(_pinned(recipe), data, out.with_name(out.name + ".run"), cache)
    processes = context.accelerator.num_processes
    context.say(
        f"Training on {context.device.type}"
        + (f" in {processes} processes." if processes > 1 else ".")
    )
    corpus = read_corpus(context)
    system = _new_system(context, corpus, start)
    history: dict[str, list[Scores]] = {}
    report: Report = {"history": history}

    captions = None
    if not start and system.config.captioner == BUILT_IN:
        captions = CaptionerTraining(context, [row.photo for row in corpus.pictured if row.photo])
        system.captioner, history["captioner"] = captions.captioner, captions.train_cross_entropy()
    if not start and system.locator:
        history["locator"] = train_locator(context, system.locator, corpus)
    tokenizer = build_tokenizer(system.config)
    sampler = Sampler(context, tokenizer, corpus, _generated_captions(context, system, corpus))
    if not start and system.gate:
        fit_gate(system.gate, [query for _, query in sampler.donors])

    dev = [row for split in corpus.sentiment for row in split.dev]
    queries, labels = sampler.queries(dev), torch.tensor([row.label for row in dev])
    if start:
        logits = predict(context, system, queries)
        report["before"] = dev_scores(logits / float(system.temperature), labels)
    origin = repr(start.manifest.shards) if start else None
    history["joint"] = train_joint(context, system, corpus, sampler, origin)
    logits = predict(context, system, queries)
    if recipe.mixing.calibrate:
        system.temperature.fill_(fit_temperature(logits, labels))
    report["after"] = dev_scores(logits / float(system.temperature), labels)
    if captions:
        history["polish"] = captions.train_self_critical()
    if not start and system.config.tagger:
        history["tagger"] = train_tagger(context, system, tokenizer, corpus)

    report |= {"skipped_rows": corpus.skipped_rows, "unusable_pictures": corpus.unusable_pictures}
    if context.accelerator.is_main_process:
        save_checkpoint(
            system,
            out,
            name=recipe.name,
            terms=recipe.terms,
            recipe=recipe.model_dump(mode="json", exclude={"model", "name", "terms"}),
            extras=report_files(report, recipe.name, recipe.terms),
        )
    context.say(f"\n{summary(report)}\nSaved the checkpoint and its report in {out}")
    context.accelerator.end_training()
    return report
