"""The custom operators: eager, compiled, and in CUDA graphs."""

import pytest
from support import smooth

import warpfuse

torch = pytest.importorskip("torch")

import warpfuse.torch as wt

FIELD = smooth(32, 64, 128)
CAPACITY = warpfuse.max_frame_nbytes(FIELD.shape, "float32")
NEEDS_A_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_A_GPU)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def compile_afresh(monkeypatch):
    monkeypatch.setenv("WARPFUSE_DEVICE", "cpu")
    torch.compiler.reset()


def buffers(device):
    x = torch.tensor(FIELD, device=device)
    return x, x.new_zeros(CAPACITY, dtype=torch.uint8), torch.zeros_like(x)


def assert_coded(x, frame, status, out, **options):
    """The frame and the values are those of the calls that wait, on the CPU."""
    expected = warpfuse.compress(x.detach().cpu(), **options)
    assert frame[: warpfuse.frame_nbytes(status)].cpu().numpy().tobytes() == expected
    assert torch.equal(out.cpu(), torch.from_numpy(warpfuse.decompress(expected)))


def round_trip(x, frame, out, bound=1e-3):
    status = wt.compress_into(x, frame, abs=bound)
    wt.decompress_into(frame, out, lossless=False)
    return status


def with_own_buffers(x):
    frame, out = x.new_empty(CAPACITY, dtype=torch.uint8), torch.empty_like(x)
    return frame, round_trip(x * 2, frame, out), out * 2


@pytest.mark.parametrize(
    "options",
    [dict(abs=1e-3, fill=-9999), dict(abs=1e-3, fill=(-9999, 5.5), coder="tight")],
    ids=["fast", "tight"],
)
def test_options_reach_the_codec(device, options):
    x, frame, out = buffers(device)
    x[3, 4] = -9999
    status = wt.compress_into(x.requires_grad_(), frame, **options)
    assert (
        wt.decompress_into(frame, out, lossless=False, coder=options.get("coder", "fast"))[1] == 0
    )
    assert_coded(x, frame, status, out, **options)


def test_opcheck(device):
    x, frame, out = buffers(device)
    ops, options = torch.ops.warpfuse, (1e-3, None, None, None, "fast", False, None)
    verdicts = [torch.library.opcheck(ops.compress_into, (x, frame, *options))]
    ops.compress_into(x, frame, *options)
    verdicts += [
        torch.library.opcheck(ops.decompress_into, (frame, out, False, None, "fast", None))
    ]
    assert {verdict for each in verdicts for verdict in each.values()} == {"SUCCESS"}


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_graph_writes_the_callers_buffers(device, backend):
    x, frame, out = buffers(device)
    compiled = torch.compile(round_trip, fullgraph=True, backend=backend)
    for bound in 1e-3, 0.25:
        assert_coded(x, frame, compiled(x, frame, out, bound), out, abs=bound)


def test_buffers_can_be_made_inside_a_graph(device):
    x = buffers(device)[0]
    frame, status, out = torch.compile(with_own_buffers, fullgraph=True, backend="aot_eager")(x)
    assert_coded(x * 2, frame, status, out / 2, abs=1e-3)


def test_autograd_sees_the_write(device):
    x, frame, out = buffers(device)
    loss = (torch.ones_like(x, requires_grad=True) * out).sum()
    status = round_trip(x, frame, out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

    parameter = torch.nn.Parameter(torch.zeros_like(x))
    with pytest.raises(RuntimeError, match="no_grad"):
        wt.decompress_into(frame, parameter)
    with torch.no_grad():
        wt.decompress_into(frame, parameter, lossless=False)
    assert_coded(x, frame, status, parameter, abs=1e-3)


def test_a_bad_bound_is_a_value_error(device):
    with pytest.raises(ValueError, match="at least 0"):
        round_trip(*buffers(device), bound=-1.0)


@NEEDS_A_GPU
def test_a_captured_graph_codes_new_values_at_each_replay():
    x, frame, out = buffers("cuda")
    round_trip(x, frame, out)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        status = round_trip(x, frame, out)
    for _ in range(3):
        x.mul_(3)
        graph.replay()
        assert_coded(x, frame, status, out, abs=1e-3)


@NEEDS_A_GPU
def test_reduce_overhead_replays_a_cuda_graph():
    from torch._dynamo.utils import counters
    from torch._inductor.cudagraph_trees import get_manager

    counters.clear()
    x = buffers("cuda")[0]
    compiled = torch.compile(with_own_buffers, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        x = x * 3
        torch.compiler.cudagraph_mark_step_begin()
        frame, status, out = compiled(x)
        assert_coded(x * 2, frame, status, out / 2, abs=1e-3)
    assert counters["inductor"]["cudagraph_skips"] == 0
    assert any(get_manager(x.device.index, create_if_none_exists=False).roots.values())
