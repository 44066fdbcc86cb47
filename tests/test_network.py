"""The paper's equations, against calculations in NumPy that share no code with the model."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from itmsc.checkpoint.storage import build_system, build_tokenizer
from itmsc.config import Backbone, ModelConfig
from itmsc.inference.queries import Query, collate
from itmsc.inputs.mentions import find_mentions
from itmsc.model.attention import Tokens
from itmsc.model.network import Inputs, Network

WIDTH, HEADS = 8, 2


def network(**changes):
    torch.manual_seed(0)
    parts = {"text": Backbone(name="x"), "picture": Backbone(name="x"), "cell_positions": False}
    config = ModelConfig(width=WIDTH, heads=HEADS, feed_forward=12, **parts, **changes)
    net = Network(config, WIDTH, 5).eval().requires_grad_(False)
    for weight in net.parameters():
        weight.normal_(0, 0.5)
    return net


def tokens(length, width=WIDTH):
    return Tokens(torch.randn(1, length, width), torch.ones(1, length, dtype=torch.bool))


def inputs(gate=0.7):
    return Inputs(tokens(6), tokens(2), tokens(9), tokens(49, 5), torch.tensor([gate]))


def affine(layer, x):
    return x @ layer.weight.numpy().T + (0 if layer.bias is None else layer.bias.numpy())


def norm(layer, x):
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return standard * layer.weight.numpy() + layer.bias.numpy()


def attend(layer, queries, keys, prior=0, focus=1):
    q, k, v = affine(layer.query, queries), affine(layer.key, keys), affine(layer.value, keys)
    heads, maps, size = [], [], WIDTH // HEADS
    for part in (slice(head * size, (head + 1) * size) for head in range(HEADS)):
        weights = np.exp((q[:, part] @ k[:, part].T / math.sqrt(size) + prior) * focus)
        maps.append(weights / weights.sum(1, keepdims=True))
        heads.append(maps[-1] @ v[:, part])
    x = norm(layer.first_norm, queries + affine(layer.output, np.hstack(heads)))
    hidden = affine(layer.feed_forward[0], x)
    hidden = hidden * (1 + np.vectorize(math.erf)(hidden / math.sqrt(2))) / 2
    return norm(layer.second_norm, x + affine(layer.feed_forward[2], hidden)), np.array(maps)


@pytest.mark.parametrize("guided", [False, True])
def test_equations_6_to_13(guided):
    net, given_ = network(), inputs()
    if guided:
        given_ = replace(given_, prior=torch.randn(1, 49), focus=torch.tensor([0.4]))
    guidance = (given_.prior.numpy(), 0.4) if guided else ()
    h_s, h_t, h_sd, grid = (
        each.states[0].double().numpy()
        for each in (given_.sentence, given_.target, given_.context, given_.grid)
    )
    h_v = grid @ net.w_v.weight.numpy().T
    h_t1, eq_7 = attend(net.target_attention, h_t, h_sd)
    h_v1, eq_8 = attend(net.image_attention, h_v, h_sd)
    h_t2, eq_9 = attend(net.matching, h_t1, h_v1 * 0.7, *guidance)
    joined = np.vstack([h_t2, h_s])
    h, _ = attend(net.fusion, joined, joined)

    out = net(given_)
    np.testing.assert_allclose(
        out.logits[0], affine(net.classifier, norm(net.norm, h[0])), atol=1e-4
    )
    np.testing.assert_allclose(out.target_words[0], eq_7.mean(1), atol=1e-5)
    np.testing.assert_allclose(out.cell_words[0], eq_8, atol=1e-5)
    np.testing.assert_allclose(out.target_cells[0], eq_9.mean(1), atol=1e-5)


def test_equation_10_is_the_cosine_of_mean_states(mini):
    config = ModelConfig(
        text=Backbone(name=str(mini.root / "bert")), passes="four", gate="cosine", locator=False
    )
    system = build_system(config).eval().requires_grad_(False)
    readings = [
        build_tokenizer(config).tokenize(find_mentions(text, ["red"])[0], caption)
        for text, caption in [
            ("red is great", "blue"),
            ("red and a longer one", "a longer one too"),
        ]
    ]
    bert = system.text_encoder.model
    s, d = (
        bert(torch.tensor([p.ids]), token_type_ids=torch.tensor([p.segments]))[0][0].mean(0).numpy()
        for p in (readings[0].sentence, readings[0].caption)
    )
    similarity = system.encode(collate([*map(Query, readings)], system.device)).similarity
    assert similarity[0] == pytest.approx(s @ d / np.linalg.norm(s) / np.linalg.norm(d), abs=1e-5)


def test_a_closed_gate_a_masked_picture_and_no_picture_are_the_same():
    net, closed = network(), inputs(gate=0.0)
    masked = replace(closed, grid=closed.grid._replace(mask=~closed.grid.mask), gate=None)
    absent = net(replace(closed, grid=None)).logits
    torch.testing.assert_close(net(closed).logits, absent)
    torch.testing.assert_close(net(masked).logits, absent)


def test_a_hidden_cell_gets_no_attention_and_has_no_effect():
    net, first = network(), inputs()
    first.grid.mask[0, 10] = False
    before = net(first)
    first.grid.states[0, 10] += 5
    assert before.target_cells[0, :, 10].abs().max() == 0
    torch.testing.assert_close(net(first).logits, before.logits)


@given(st.integers(0, 5), st.integers(0, 5), st.integers(0, 5))
def test_padding_and_neighbours_change_nothing(extra_s, extra_t, extra_sd):
    net, alone = network(), inputs()

    def beside_another(part, extra):
        _, length, width = part.states.shape
        states, mask = torch.randn(2, length + extra, width), torch.ones(2, length + extra).bool()
        states[0, :length], mask[0, length:] = part.states[0], False
        return Tokens(states, mask)

    parts = (alone.sentence, alone.target, alone.context, alone.grid)
    padded = map(beside_another, parts, (extra_s, extra_t, extra_sd, 0))
    together, expected = net(Inputs(*padded, torch.tensor([0.7, 0.2]))), net(alone)
    torch.testing.assert_close(together.logits[:1], expected.logits)
    torch.testing.assert_close(together.target_cells[:1], expected.target_cells)


@pytest.mark.parametrize(
    ("module", "output"),
    [
        ("target_attention", "target_words"),
        ("image_attention", "cell_words"),
        ("matching", "target_cells"),
    ],
)
def test_a_removed_module_reports_no_attention(module, output):
    out = network(**{module: False})(inputs())
    assert getattr(out, output) is None
    assert out.logits.isfinite().all()
