"""The runtime seam: its back ends, its caches and what it leaves unchanged in the process."""

import logging
import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.functional import adaptive_avg_pool2d, cosine_similarity

from itmsc import Analyzer, InputError
from itmsc.config import Backbone
from itmsc.inference.features import FeatureExtractor
from itmsc.inputs.pictures import model_pixels
from itmsc.model.encoders.examples import example_pictures
from itmsc.model.encoders.phrase import PhraseEncoder
from itmsc.model.encoders.picture import SigLIPEncoder, picture_family
from itmsc.model.encoders.text import TextEncoder
from itmsc.runtime import graph_cache
from itmsc.runtime.backends import Runtime
from itmsc.runtime.caches import DiskCache, MemoryCache
from itmsc.runtime.lanes import side_by_side
from itmsc.runtime.quantization import quantize_weight
from tests.miniature import ASSETS, SMALL, save_picture_model, save_text_model

CPU = torch.device("cpu")
INT8, FLOAT32 = Runtime(CPU, "int8"), Runtime(CPU, "float32")
CAT = ASSETS / "cat.jpg"

pytestmark = pytest.mark.filterwarnings("error:The .* runs in float32")


class Small(nn.Sequential):
    def __init__(self):
        torch.manual_seed(0)
        super().__init__(nn.LayerNorm(64), nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 64))

    def examples(self):
        return [(torch.randn(3, 9, 64),), (torch.randn(2, 4, 64),)]


def run_small(builds, weights=b"weights"):
    """One start of a program that uses `Small`. Each build of it is added to `builds`."""
    states = torch.linspace(-2, 2, 5 * 64).sin().view(1, 5, 64)
    found = INT8.compile(Small, weights, lambda: builds.append(1) or Small())(states)
    assert cosine_similarity(found, Small()(states), -1).min() > 0.999
    return found


@pytest.fixture
def graphs(tmp_path, monkeypatch):
    monkeypatch.setenv("ITMSC_GRAPH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/int8-graphs"


def pretend_x86(monkeypatch, vnni):
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setattr("torch.cpu._is_vnni_supported", lambda: vnni)


def entries(graphs):
    return [path for path in graphs.iterdir() if path.is_dir()]


@pytest.fixture(scope="module")
def answers():
    posts = [
        ("The espresso was lovely, the service awful", "coffee.jpg", ["espresso", "service"]),
        ("I can't stand my cat today", "cat.jpg", ["cat"]),
    ]

    def answer(analyzer):
        return [
            analyzer.analyze(text, ASSETS / photo, names, "a photo", picture_text="")
            for text, photo, names in posts
        ]

    return answer, answer(Analyzer.load(device="cpu", fast=False))


@pytest.mark.parametrize("precision", ["int8", "bfloat16"])
def test_each_fast_back_end_agrees_with_eager_float32(answers, precision, monkeypatch):
    answer, expected = answers
    monkeypatch.setenv("ITMSC_PRECISION", precision)
    analyzer = Analyzer.load(device="cpu")
    for result, eager in zip(answer(analyzer), expected, strict=True):
        assert result.similarity == pytest.approx(eager.similarity, abs=0.05)
        for target, other in zip(result.targets, eager.targets, strict=True):
            assert target.probabilities != other.probabilities  # so it was not float32
            assert target.probabilities == pytest.approx(other.probabilities, abs=0.05)
            assert np.abs(target.attention - other.attention).sum() < 0.3
    assert "cat" in analyzer.analyze("Look", CAT, ["Look"], picture_text="").caption


def test_the_setting_forces_a_back_end(monkeypatch):
    monkeypatch.delenv("ITMSC_PRECISION", raising=False)
    assert Runtime.choose("cpu") == INT8
    monkeypatch.setenv("ITMSC_PRECISION", " BFloat16")
    assert Runtime.choose("cpu").precision == "bfloat16"
    assert Runtime.choose("cpu", fast=False) == FLOAT32
    monkeypatch.setenv("ITMSC_PRECISION", "int4")
    with pytest.raises(InputError, match="int8, bfloat16, float32"):
        Runtime.choose("cpu")


def test_a_gpu_without_kernels_falls_back_to_the_cpu(monkeypatch):
    ones = torch.ones

    def without_kernels(*size, device):
        if device.type == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available")
        return ones(*size)

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", without_kernels)
    assert Runtime.choose().device == CPU
    with pytest.raises(InputError, match="no kernel image"):
        Runtime.choose("cuda")


@given(st.integers(0, 2**31), st.integers(1, 40), st.sampled_from([0, 1e-6, 1, 1e4]))
def test_without_vnni_no_pair_of_weights_can_overflow_16_bits(seed, inputs, size):
    weight = size * torch.randn(5, inputs, generator=torch.Generator().manual_seed(seed)) ** 3
    with pytest.MonkeyPatch.context() as patch:
        pretend_x86(patch, vnni=False)
        codes, scales = quantize_weight(weight)
    assert ((codes.T * scales[:, None] - weight).abs() <= 0.51 * scales[:, None]).all()
    for same_sign in (codes.int().clamp(min=0), -codes.int().clamp(max=0)):
        assert all(255 * pair.sum(0).max() < 2**15 for pair in same_sign.split(2))


def test_a_row_does_not_depend_on_its_neighbours(graphs):
    compiled, row = INT8.compile(Small, b"rows", Small), torch.randn(1, 7, 64)
    crowd = torch.cat([row, 1000 * torch.randn(1, 7, 64), torch.zeros(1, 7, 64)])
    assert torch.equal(compiled(crowd)[:1], compiled(row))
    assert compiled(crowd).isfinite().all()


@pytest.fixture
def two_lanes(monkeypatch):
    monkeypatch.setattr("torch.get_num_threads", lambda: 2)
    pretend_x86(monkeypatch, vnni=True)


def test_two_lanes_run_at_once_keep_order_nest_and_raise(two_lanes):
    together = threading.Barrier(2, timeout=30)
    assert sorted(side_by_side([together.wait] * 2)) == [0, 1]
    inner = [partial(side_by_side, [partial(str, n), partial(str, -n)]) for n in (1, 2, 3)]
    assert side_by_side(inner) == [["1", "-1"], ["2", "-2"], ["3", "-3"]]
    with pytest.raises(ValueError, match="invalid literal"):
        side_by_side([int, partial(int, "x")])


def test_two_lanes_give_each_row_its_own_answer(graphs, two_lanes):
    compiled, rows = INT8.compile(Small, b"lanes", Small), torch.randn(5, 7, 64)
    assert torch.equal(compiled(rows), torch.cat([compiled(row[None]) for row in rows]))


def test_a_graph_is_converted_once_for_each_set_of_weights(graphs):
    builds = []
    assert torch.equal(run_small(builds), run_small(builds))
    assert len(builds) == 1
    run_small(builds, b"other weights")
    assert len(builds) == len(entries(graphs)) == 2


def test_a_graph_made_for_vnni_is_not_used_without_it(graphs, monkeypatch):
    builds = []
    pretend_x86(monkeypatch, vnni=True)
    INT8.compile(Small, b"weights", Small).load()
    pretend_x86(monkeypatch, vnni=False)
    run_small(builds)
    assert builds and len(entries(graphs)) == 2


@pytest.mark.parametrize("file", ["weights.bin", "graph.onnx", "checksum"])
@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
def test_a_damaged_graph_is_rebuilt(graphs, file, damage):
    builds = []
    expected = run_small(builds)
    path = entries(graphs)[0] / file
    content = path.read_bytes()
    path.unlink()
    if damage != "delete":
        path.write_bytes(content[:-1] + (bytes([content[-1] ^ 1]) if damage == "flip" else b""))
    assert torch.equal(run_small(builds), expected)
    run_small(builds)
    assert len(builds) == 2


def test_an_interrupted_conversion_leaves_no_graph(graphs):
    def interrupted(folder):
        (folder / "graph.onnx").write_bytes(b"half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        graph_cache.cached_graph(b"key", interrupted)
    assert not entries(graphs)


def test_old_graphs_and_the_drafts_of_killed_runs_are_removed(graphs, monkeypatch):
    run_small([], b"old")
    [old] = entries(graphs)
    os.utime(old, (0, 0))
    (graphs / ".draft").mkdir()
    run_small([], b"recent")
    assert old.exists() and len(entries(graphs)) == 2
    size = sum(file.stat().st_size for file in old.iterdir())
    monkeypatch.setattr(graph_cache, "_KEPT_BYTES", 1.5 * size)
    run_small([], b"new")
    assert not old.exists() and len(entries(graphs)) == 2


def test_a_home_that_cannot_be_written_still_gets_int8(graphs, tmp_path, monkeypatch):
    expected, scratch = run_small([]), tmp_path / "scratch"
    scratch.mkdir()
    (tmp_path / "file").touch()  # unlike permissions, this stops root too
    monkeypatch.setenv("ITMSC_GRAPH_CACHE", str(tmp_path / "file/cache"))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    assert torch.equal(run_small([]), expected)
    assert not any(scratch.iterdir())


def test_a_module_that_traces_wrongly_runs_in_float32_and_says_so(graphs):
    class Branching(Small):
        def forward(self, states):
            return super().forward(states) * (1 if int(states.shape[0]) > 2 else -1)

    states = torch.randn(3, 2, 64)
    with pytest.warns(UserWarning, match="Branching runs in float32"):
        found = INT8.compile(Branching, b"", Branching)(states)
    assert torch.equal(found, Branching()(states)) and not entries(graphs)


@pytest.mark.parametrize("family", ["siglip", "clip", "resnet", "Bert", "Roberta"])
def test_int8_serves_each_family_of_backbone(family, graphs, tmp_path):
    torch.manual_seed(0)
    if family.istitle():
        save_text_model(tmp_path, family)
        mask = (torch.arange(21) < torch.tensor([21, 9, 4, 15])[:, None]).long()
        kind, inputs = TextEncoder, (torch.randint(5, 40, mask.shape) * mask, mask, 0 * mask)
    else:
        save_picture_model(tmp_path, family)
        kind, inputs = picture_family(tmp_path), (example_pictures(3),)
    found, expected = (
        runtime.compile(kind, family.encode(), partial(kind, tmp_path))(*inputs)[0]
        for runtime in (INT8, FLOAT32)
    )
    assert entries(graphs) and cosine_similarity(found, expected, -1).min() > 0.98


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("siglip")
    save_picture_model(folder, "siglip")
    return folder


def extractor(folder, runtime=FLOAT32, cache=None):
    cache = cache or MemoryCache(8)
    return FeatureExtractor(Backbone(name=str(folder)), runtime, cache, cache)


@pytest.fixture
def loads(monkeypatch):
    """The folder of each picture backbone that is loaded."""
    folders, load = [], SigLIPEncoder.__init__
    monkeypatch.setattr(
        SigLIPEncoder, "__init__", lambda self, folder: folders.append(folder) or load(self, folder)
    )
    return folders


@pytest.mark.parametrize("runtime", [INT8, FLOAT32])
def test_concurrent_first_calls_load_a_backbone_once(siglip, runtime, loads, graphs):
    features, together = extractor(siglip, runtime), threading.Barrier(4)

    def first_call(shade):
        together.wait()
        with torch.inference_mode():
            return features.pictures([np.full((224, 224, 3), shade, np.uint8)])[0].shape

    assert not loads
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(first_call, range(4))) == {(50, 32)}
    assert len(loads) == 1


def test_a_second_checkpoint_shares_a_loaded_backbone(mini_checkpoint, loads, tmp_path):
    copy = shutil.copytree(mini_checkpoint, tmp_path / "second")
    first = Analyzer.load(mini_checkpoint, device="cpu", fast=False)
    first.analyze("Ana won", CAT, picture_text="")
    loads.clear()
    second = Analyzer.load(copy, device="cpu", fast=False)
    assert second.analyze("Ana won", CAT, picture_text="").picture_used and not loads


def test_cached_features_do_not_outlive_their_weights_or_precision(tmp_path):
    cache, pixels = MemoryCache(8), [model_pixels(CAT)]
    save_picture_model(tmp_path, "siglip")
    [first] = extractor(tmp_path, FLOAT32, cache).pictures(pixels)
    assert extractor(tmp_path, FLOAT32, cache).pictures(pixels)[0] is first
    [coarser] = extractor(tmp_path, Runtime(CPU, "bfloat16"), cache).pictures(pixels)
    save_picture_model(tmp_path, "siglip")
    [retrained] = extractor(tmp_path, FLOAT32, cache).pictures(pixels)
    assert not torch.equal(coarser, first) and not torch.allclose(retrained, first, atol=0.1)


@pytest.mark.parametrize("runtime", [INT8, FLOAT32])
def test_a_patch_14_backbone_keeps_its_grid(runtime, graphs, tmp_path):
    config = transformers.CLIPVisionConfig(**SMALL, patch_size=14)
    save_picture_model(tmp_path, "clip")
    transformers.CLIPVisionModel(config).save_pretrained(tmp_path)
    kind, pixels = picture_family(tmp_path), torch.full((2, 224, 224, 3), 255, dtype=torch.uint8)
    pixels[1, 32:64, 160:192] = 0  # row 1, column 5
    blank, marked = runtime.compile(kind, b"patch 14", partial(kind, tmp_path))(pixels)[:, 1:]
    assert divmod(int((marked - blank).norm(dim=1).argmax()), 7) == (1, 5)

    encoder = kind(tmp_path).requires_grad_(False)
    patches = encoder.feature_map(torch.ones(1, 3, 224, 224)).permute(0, 3, 1, 2)
    pooled = adaptive_avg_pool2d(adaptive_avg_pool2d(patches, 14), 7)[0].flatten(1).T
    torch.testing.assert_close(blank, pooled, atol=0.1, rtol=0)


def test_the_shortcuts_through_siglip_give_what_transformers_gives(siglip):
    pictures, regions = SigLIPEncoder(siglip), torch.randn(2, 3, 4, 32)
    nn.init.normal_(pictures.model.head.attention.in_proj_bias)
    stock = pictures.model.head(regions.flatten(0, 1))
    torch.testing.assert_close(pictures.pool(regions).flatten(0, 1), stock)
    phrases, ids = PhraseEncoder(siglip), torch.randint(40, (3, 64))
    stock = nn.functional.normalize(phrases.model(ids).pooler_output)
    torch.testing.assert_close(phrases(ids), stock)


def test_loading_is_quiet_but_does_not_silence_transformers(siglip, capfd):
    records, logger = [], logging.getLogger("transformers")
    handler = logging.Handler()
    handler.emit = records.append
    logger.addHandler(handler)
    try:
        capfd.readouterr()
        SigLIPEncoder(siglip)
        assert not records and not capfd.readouterr().err
        transformers.SiglipVisionModel.from_pretrained(siglip)
        assert records and "Loading weights" in capfd.readouterr().err
    finally:
        logger.removeHandler(handler)


# Stops at the import of ONNX Runtime, so that it never loads and nothing can be sent.
_WATCHED = """
import os, sys

class Watch:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ["ORT_DISABLE_TELEMETRY"], flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watch())
"""


@pytest.mark.parametrize(
    "program",
    [
        "import itmsc; import onnxruntime",
        "from itmsc.runtime.sessions import open_session; open_session('graph.onnx')",
        "from itmsc.inference.ocr import load_reader; load_reader()",
    ],
)
def test_telemetry_is_off_before_onnx_runtime_loads(program):
    command = [sys.executable, "-c", _WATCHED + program]
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output(command, env=environment, text=True).strip() == "1"


def test_a_session_turns_telemetry_off_if_the_program_loaded_onnx_runtime(graphs, monkeypatch):
    calls = []
    monkeypatch.setattr("onnxruntime.disable_telemetry_events", lambda: calls.append(1))
    run_small([])
    assert calls


def test_the_disk_cache_grows_and_is_shared_between_processes(tmp_path):
    cache, large = DiskCache(tmp_path, bytes, bytes), bytes(70 * 2**20)  # past its first size
    cache.put({b"ours": b"1"})
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
        assert other.submit(cache.get, b"ours").result() == b"1"
        other.submit(cache.put, {b"theirs": large}).result()
    assert cache.get(b"theirs") == large and cache.get(b"absent") is None
