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
from itmsc.errors import InputError
from itmsc.inference.captioning import load_captioner
from itmsc.model.encoders.text import TextEncoder
from itmsc.model.system import System
from itmsc.training.captioner import CaptionerTraining
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import Corpus, read_corpus
from itmsc.training.distillation import Teacher
from itmsc.training.gate import FEWEST_POSTS, fit_gate
from itmsc.training.joint import DevOutputs, fit_class_bias, fit_temperature, train_joint
from itmsc.training.locator import train_locator
from itmsc.training.loop import Scores
from itmsc.training.lora import add_lora
from itmsc.training.rated_pictures import initialise_valence
from itmsc.training.recipe import Recipe
from itmsc.training.report import Report, dev_scores, report_files, summary
from itmsc.training.retention import general_scores, retained_rows
from itmsc.training.sampling import Sampler
from itmsc.training.tagger import TaggerTraining


def _trainable_parts(context: TrainingContext, corpus: Corpus) -> ModelConfig:
    """The recipe's model, less each part that has no data: no untrained part is ever served."""
    recipe, pictured = context.recipe, len(corpus.pictured)
    config = recipe.model
    changes: dict[str, object] = {}
    if config.captioner == BUILT_IN and not (recipe.captions and (pictured or corpus.boxes)):
        changes["captioner"] = None
    if config.locator and not corpus.boxes:
        changes["locator"] = False
    if config.presence_head and not corpus.boxes:
        changes["presence_head"] = False
    if config.gate == "calibrated" and pictured < FEWEST_POSTS:
        changes["gate"] = "none"
    if config.picture and not pictured and not corpus.boxes:
        changes |= {"picture": None, "captioner": None, "gate": "none", "reads_writing": False}
    if changes:
        context.say(f"Left out of the model, for want of data to train them: {', '.join(changes)}.")
    changes |= {"box_trained": bool(corpus.boxes), "tagger": bool(recipe.tags)}
    return config.model_copy(update=changes)


def _new_system(context: TrainingContext, corpus: Corpus, start: Checkpoint | None) -> System:
    config = context.recipe.model if start else _trainable_parts(context, corpus)
    # A frozen backbone can stay in low precision; one that is tuned cannot.
    dtype = context.dtype if config.lora_rank else torch.float32
    torch.manual_seed(context.recipe.seed)
    system = build_system(config, TextEncoder(fetch(config.text), dtype))
    if config.lora_rank:
        add_lora(system)
    if start:
        start.restore(system, *([] if start.manifest.model.presence_head else ["presence_head"]))
        system.captioner = start.load_captioner()
    return system.to(context.device).eval()


def _pinned(recipe: Recipe) -> Recipe:
    backbones = {part: pin(value) for part, value in recipe.model if isinstance(value, Backbone)}
    return recipe.model_copy(update={"model": recipe.model.model_copy(update=backbones)})


def _check_retraining(recipe: Recipe) -> None:
    has = {
        "captioner": recipe.model.captioner == BUILT_IN and recipe.captions,
        "locator": recipe.model.locator and recipe.boxes,
    }
    if lacking := [part for part in recipe.retrain if not has[part]]:
        raise InputError(f"The {lacking[0]} cannot be retrained: the model or its data is absent.")


def train(
    recipe: Recipe,
    data: Path,
    out: Path,
    cache: Path,
    start: Checkpoint | None = None,
    device: str | None = None,
) -> Report:
    """Train from the backbones, or fine-tune `start`. Run it again to resume after a kill.

    Fine-tuning changes the text encoder, the network, the tagger that reads the encoder, and the
    parts that `recipe.retrain` names.
    """
    check_destination(out)
    _check_retraining(recipe)
    out, origin = out.resolve(), repr(start.manifest.shards) if start else None
    work = out.with_name(out.name + ".run")
    context = TrainingContext(_pinned(recipe), data, work, cache, device)
    processes = context.accelerator.num_processes
    several = f" in {processes} processes" if processes > 1 else ""
    context.say(f"Training on {context.device.type}{several}.")
    teacher = Teacher(context, recipe.teacher) if recipe.teacher else None
    corpus = read_corpus(context)
    system = _new_system(context, corpus, start)
    tokenizer = build_tokenizer(system.config)
    history: dict[str, list[Scores]] = {}
    report: Report = {"history": history}

    captions = None
    if system.config.captioner == BUILT_IN and (not start or "captioner" in recipe.retrain):
        photos = [row.photo for row in corpus.pictured if row.photo]
        captions = CaptionerTraining(context, photos, system.captioner, origin)
        system.captioner, history["captioner"] = captions.captioner, captions.train_cross_entropy()
    if system.locator and (not start or "locator" in recipe.retrain):
        history["locator"] = train_locator(context, system.locator, corpus, origin)
    describe = load_captioner(system.config, system.captioner, context.runtime, context.cache)
    sampler = Sampler(context, tokenizer, corpus, describe, teacher)
    if not start and system.gate:
        fit_gate(system.gate, [query for _, query in sampler.donors])

    dev = [row for split in corpus.sentiment for row in split.dev]
    queries, labels = sampler.queries(dev), torch.tensor([row.label for row in dev])
    tags = TaggerTraining(context, system, tokenizer, corpus) if system.tagger else None
    retained = []
    if start:
        logits = DevOutputs(context, system, queries).logits
        report["before"] = dev_scores(logits / float(system.temperature), labels)
        report["general_before"] = general_scores(context, system, sampler)
        rows = sum(len(split.train) for split in corpus.sentiment)
        wanted = round(recipe.mixing.retain * rows * recipe.joint.epochs)
        retained = retained_rows(context, system, sampler, wanted)
    if corpus.rated and not (start and start.manifest.recipe.get("picture_rows")):
        initialise_valence(context, system.network, corpus.rated)
    history["joint"] = train_joint(context, system, corpus, sampler, retained, origin)
    logits = DevOutputs(context, system, queries).logits
    if recipe.mixing.class_bias:
        bias = fit_class_bias(logits, labels)
        system.network.classifier.bias.detach().add_(bias.to(context.device))
        logits = logits + bias
    if recipe.mixing.calibrate:
        system.temperature.fill_(fit_temperature(logits, labels))
    report["after"] = dev_scores(logits / float(system.temperature), labels)
    if start:
        report["general_after"] = general_scores(context, system, sampler)
    if captions:
        history["polish"] = captions.train_self_critical()
    if tags:
        history["tagger"] = tags.train()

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
