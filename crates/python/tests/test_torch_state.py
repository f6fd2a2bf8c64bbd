"""`warpfuse.torch.save` and `load`, on the CPU and on a GPU if there is one."""

import base64
import io
import json
import random
import struct
import sys
from collections import Counter, OrderedDict, defaultdict, namedtuple

import ml_dtypes
import numpy as np
import pytest
from support import assert_same_bits, run, smooth

import warpfuse
from warpfuse._files import write
from warpfuse._options import Request

torch = pytest.importorskip("torch")

import warpfuse.torch as wt

KEY = "warpfuse.torch.state"
NEEDS_A_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_A_GPU)])
def device(request):
    return request.param


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.wf"


@pytest.fixture
def field(device):
    return torch.from_numpy(smooth(40, 50)).to(device)


def bits(tensor):
    values = tensor.detach().cpu().resolve_conj().resolve_neg().reshape(-1)
    return torch.empty(values.shape, dtype=values.dtype).copy_(values).view(torch.uint8).tolist()


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, torch.Tensor):
        for name in "shape", "dtype", "device", "requires_grad":
            assert getattr(found, name) == getattr(expected, name)
        assert bits(found) == bits(expected)
    elif isinstance(expected, np.ndarray | np.generic):
        assert_same_bits(found, expected)
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
        assert_same(getattr(found, "_metadata", None), getattr(expected, "_metadata", None))
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, float | complex):
        found, expected = (struct.pack("2d", z.real, z.imag) for z in (found, expected))
        assert found == expected
    else:
        assert found == expected


def round_trip(state, path, **options):
    wt.save(state, path, **options)
    return wt.load(path)


def stored_bounds(path):
    with warpfuse.open(path) as file:
        return {name: array.info.abs for name, array in file.items()}


def error(found, expected):
    return (found.double() - expected.double()).abs().max().item()


NAN_WITH_PAYLOAD = struct.unpack(">d", bytes.fromhex("fff8000000000123"))[0]
VALUES = {
    "constants": [None, True, False],
    "integers": [0, -1, 2**53, 2**53 + 1, -(2**64), 7**9000],
    "floats": [1.0, -0.0, 0.1, 5e-324, 1e308, float("inf"), -float("inf"), NAN_WITH_PAYLOAD],
    "complex": [1j, complex(-0.0, float("nan"))],
    "strings": ["", 'é\0"😀', "\udc80", chr(0xD83D) + chr(0xDE00)],
    "bytes": [b"", b"\xff\0", bytes(range(256)) * 9, bytearray(b"a"), bytearray(2000)],
    "containers": [(), [], {}, OrderedDict(), (1, [2, (3,)]), {1, "a"}, frozenset([(1, 2)])],
    "keys": {1: 1, "1": 2, None: 3, 2.5: 4, (1, "a"): 5, b"b": 6, np.int64(7): 7, 7**9000: 8},
    "like a node": {"is": "tensor", "array": "a"},
    "counter": Counter({30: 1, 80: 2, 0: -1}),
    "torch": [torch.Size([2, 0]), torch.bfloat16, torch.device("cuda:7"), torch.device("meta")],
    "scalars": [np.float64(0.1), np.float32(-0.0), np.True_, np.uint64(2**63), np.complex64(1j)],
    "odd scalars": [np.str_("é"), np.str_(""), np.datetime64("2001-02-03"), ml_dtypes.bfloat16(3)],
    "arrays": [smooth(3, 4).T, np.array(2.5), np.zeros((0, 2), "c8"), np.array([True, False])],
    "odd arrays": [
        (smooth(3, 4) * (1 + 2j))[::2, ::-1],
        smooth(5).astype(">f4"),
        smooth(5).astype(ml_dtypes.bfloat16),
        np.array(["cat", "horse"]),
        np.array([1, 2], "m8[15s]"),
    ],
    "generators": [random.Random(1).getstate(), np.random.RandomState(1).get_state()],
    "new generator": np.random.default_rng(1).bit_generator.state,
    "alone": torch.arange(3),
    "nothing": None,
}


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_values_come_back_exactly(value, path):
    assert_same(round_trip(value, path), value)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_tensors_of_every_type_and_layout(device, path):
    names = ["uint8", "int8", "int16", "int32", "int64", "uint16", "uint32", "uint64", "float16"]
    names += ["bfloat16", "float32", "float64", "complex32", "complex64", "complex128"]
    names += ["float8_e4m3fn", "float8_e5m2"]
    noise = torch.randint(256, (6, 160), dtype=torch.uint8, device=device)
    state = {name: noise.view(getattr(torch, name)) for name in names}
    z = torch.randn(4, 5, dtype=torch.complex64, device=device)
    state["bool"] = noise > 99
    state["views"] = [z, z.conj(), z.conj().imag, z.T, z[1:, ::2], z[0].expand(3, 5)]
    state["small"] = [z[0, 0], z[0, 0].real, z[:0], z.real[:, :0], state["bool"][0, 0]]
    state["gradients"] = [
        torch.nn.Parameter(z.real.clone()),
        torch.nn.Parameter(noise.clone(), requires_grad=False),
        z.clone().requires_grad_() * 2,
    ]
    state["on the host"] = torch.get_rng_state()
    assert_same(round_trip(state, path), state)


def test_the_narrow_types_of_ml_dtypes(path):
    names = ["float8_e4m3", "float8_e4m3b11fnuz", "float8_e3m4", "float4_e2m1fn", "int4", "uint4"]
    state = [np.arange(5).astype(getattr(ml_dtypes, name)) for name in names]
    for found, expected in zip(round_trip(state, path), state, strict=True):
        assert (found.dtype, found.tobytes()) == (expected.dtype, expected.tobytes())


def test_the_four_bit_floats_of_a_checkpoint_load_as_pairs(cli, path):
    pairs = torch.arange(12, dtype=torch.uint8).reshape(3, 4)
    warpfuse.save(path, {"w": pairs.view(torch.float4_e2m1fn_x2)})
    run(cli, "decompress", path, "-o", original := path.with_suffix(".safetensors"))
    run(cli, "compress", original, "-o", packed := path.with_name("packed.wf"))
    for archive in path, packed:
        found = wt.load(archive, max_nbytes=12)["w"]
        assert found.dtype == torch.float4_e2m1fn_x2 and torch.equal(found.view(torch.uint8), pairs)


@pytest.mark.skipif(not hasattr(torch, "float4_e2m1fn_x2"), reason="needs PyTorch 2.8")
def test_a_type_that_files_lack_keeps_its_bits(device, path):
    packed = torch.arange(12, dtype=torch.uint8, device=device).view(3, 4)
    found = round_trip([packed.view(torch.float4_e2m1fn_x2)], path)[0]
    assert found.dtype == torch.float4_e2m1fn_x2 and torch.equal(found.view(torch.uint8), packed)


def test_the_order_of_axes_in_memory_is_kept(device, path):
    x = torch.randn(2, 3, 4, 5, device=device)
    state = [x.to(memory_format=torch.channels_last), x.permute(2, 0, 3, 1)]
    found = round_trip(state, path)
    assert_same(found, state)
    assert [each.stride() for each in found] == [each.stride() for each in state]


class Job:
    def __init__(self, seed, device):
        torch.manual_seed(seed)
        nn, self.device = torch.nn, device
        layers = nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 8)
        layers[3].weight = layers[0].weight
        model = nn.Sequential(*layers).to(device)
        optimizer = torch.optim.AdamW(model.parameters())
        scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 5])
        self.parts = dict(model=model, optimizer=optimizer, scheduler=scheduler)
        self.generators = torch.cuda if device == "cuda" else torch

    def train(self):
        model, optimizer, scheduler = self.parts.values()
        for _ in range(4):
            optimizer.zero_grad()
            model(torch.randn(16, 8, device=self.device)).square().mean().backward()
            optimizer.step()
            scheduler.step()

    def state(self):
        state = {name: part.state_dict() for name, part in self.parts.items()}
        return state | {"rng": self.generators.get_rng_state()}


def test_training_continues_bit_for_bit(device, path):
    first = Job(0, device)
    first.train()
    state = round_trip(first.state(), path)
    assert_same(state, first.state())
    first.train()
    expected = first.state()

    second = Job(1, device)
    for name, part in second.parts.items():
        part.load_state_dict(state[name])
    second.generators.set_rng_state(state["rng"])
    second.train()
    assert_same(second.state(), expected)
    names = stored_bounds(path).keys()
    assert {"model.0.weight", "optimizer.state.0.exp_avg"} <= names
    assert "model.3.weight" not in names


def test_tied_tensors_are_stored_once_and_tied_again(field, path):
    parameter, array = torch.nn.Parameter(field), smooth(9)
    state = dict(a=field, b=field.detach(), c=parameter, d=parameter, copy=field.clone())
    state |= dict(row=field[0], e=array, f=array)
    found = round_trip(state, path)
    assert_same(found, state)
    assert list(stored_bounds(path)) == ["a", "copy", "row", "e"]
    assert len({found[name].data_ptr() for name in "abcd"}) == 1
    assert found["c"] is found["d"] and found["e"] is found["f"]


def test_bytes_and_integers_that_no_pattern_names_stay_exact(field, path):
    ids = torch.arange(5000)
    model = {"text": b"hello world" * 200, "steps": ids + 1, "ids": ids, "image": ids * 3}
    bounds = {"*.text": {"abs": 1}, "*.i*": {"abs": 1}, "*": {"abs": 2}}
    found = round_trip({"model": model, "tied": ids}, path, bounds=bounds)
    assert [name for name, bound in stored_bounds(path).items() if bound] == ["model.image"]
    assert found["model"]["text"] == model["text"]


def test_only_what_a_pattern_names_is_lossy(field, path):
    state = {"model": {"w": field, "x[0]": field + 1}, "moments": [field + 2, field + 3]}
    state |= {"z": field * (1 + 1j), "one*": torch.tensor(0.123 + 0.456j), "lr": field[0, 0]}
    bounds = {"moments.1": "exact", "moments.?": {"abs": 0.25}, "*x[0]": {"abs": 0.125}}
    bounds |= {"model.*": "exact", "*": {"abs": 0.5}}
    found = round_trip(state, path, bounds=bounds, coder="tight")
    lossy = {name: bound for name, bound in stored_bounds(path).items() if bound}
    assert lossy == {"model.x[0]": 0.125, "moments.0": 0.25, "z": 0.5}
    assert 0 < error(found["moments"][0], field + 2) <= 0.25
    assert 0 < error(found["z"].imag, field) <= 0.5
    for name in "one*", "lr":
        assert_same(found[name], state[name])


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({"a": {"abs": 0.5}}, {"b": 0}),
        ({"b": {"abs": 0.5}}, {"a": 0}),
        ({"a": {"abs": 0.5}, "b": {"abs": 0.25}}, {"b": 0.25}),
        ({"a": {"abs": 0.25}, "*": {"abs": 0.5}}, {"a": 0.25}),
        ({"a": {"rel": 0.5}, "b": {"abs": 0}}, {"b": 0}),
    ],
)
def test_a_tied_tensor_takes_its_strictest_bound(field, path, bounds, expected):
    found = round_trip(dict(a=field, b=field), path, bounds=bounds)
    assert stored_bounds(path) == expected
    assert found["a"] is found["b"] and error(found["a"], field) <= max(expected.values())


def test_paths_that_are_spelled_the_same_keep_their_values_and_bounds(field, path):
    state = {"a.b": field, "a": {"b": field + 1}, "a.b#2": field + 2, 1: field + 3, "1": field + 4}
    state["\udc80"] = field + 5
    assert_same(round_trip(state, path), state)
    found = round_trip(state, path, bounds={"*.b": "exact", "1": {"abs": 0.25}, "*": {"abs": 0.5}})
    assert list(stored_bounds(path).values()) == [0, 0, 0.5, 0.25, 0.25, 0.5]
    assert_same(found["a"], state["a"])


@pytest.mark.parametrize(
    ("bounds", "kind", "words"),
    [
        ({"c": {"abs": 1}}, ValueError, "'c'"),
        ({"a": {"abs": 1}, "b": {"rel": 0.1}}, ValueError, "one tensor"),
        ({"a": {"abs": -1}}, ValueError, "at least 0"),
        ({"*": {"abs": 1}, "b": "exact"}, ValueError, "keeps nothing exact"),
        ({1: "exact"}, TypeError, "a string"),
        (0.1, TypeError, "patterns"),
    ],
)
def test_bad_bounds_leave_the_old_file(path, bounds, kind, words):
    wt.save("old", path)
    with pytest.raises(kind, match=words):
        wt.save(dict.fromkeys("ab", torch.ones(4)), path, bounds=bounds)
    assert wt.load(path) == "old"


def inside_itself():
    items = []
    items += [items, items]
    return items


class Tagged(torch.Tensor):
    pass


UNSTORABLE = {
    "object": object,
    "function": lambda: print,
    "module": lambda: torch.nn.ReLU(),
    "named tuple": lambda: namedtuple("Pair", "a b")(1, 2),
    "default dict": lambda: defaultdict(list),
    "key": lambda: {range(3): 1},
    "cycle": inside_itself,
    "sparse": lambda: torch.eye(2).to_sparse(),
    "meta": lambda: torch.ones(2, device="meta"),
    "quantised": lambda: torch.quantize_per_tensor(torch.ones(2), 0.1, 0, torch.qint8),
    "subclass": lambda: torch.ones(2).as_subclass(Tagged),
    "masked": lambda: np.ma.masked_equal([1, 2], 1),
    "objects": lambda: np.array([None]),
    "records": lambda: np.zeros(2, "i4,f4"),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("make", UNSTORABLE.values(), ids=UNSTORABLE)
def test_what_needs_pickle_is_refused_by_its_path(make, path):
    wt.save("old", path)
    with pytest.raises(TypeError, match=r"cannot store 'run\.extras\.1"):
        wt.save({"run": {"extras": [0, make()]}}, path)
    assert wt.load(path) == "old"


def test_the_deepest_state_that_is_saved_also_loads(path):
    state = 1
    for _ in range(64):
        state = {"a": state}
    assert round_trip(state, path) == state
    with pytest.raises(TypeError, match="64 other containers"):
        wt.save([state], path)


def write_structure(path, document):
    arrays = {"a": np.array([[1, 2], [3, 4]], np.float32), "b": np.array([5, 6], np.uint8)}
    text = document if isinstance(document, bytes) else json.dumps(document)
    # `save` keeps reserved attributes from its callers.
    write(path, arrays, Request(None, None, None, "fast"), None, {KEY: text})


def tensor(**fields):
    return {"is": "tensor", "array": "a", "dtype": "float32", "device": "cpu"} | fields


# Every kind of node of version 1, which later releases must still read.
NODES = [
    [None, True, 1, 1.0, "a"],
    {"is": "int", "hex": "-10000000000000000"},
    {"is": "float", "hex": "7ff0000000000000"},
    {"is": "complex", "real": 1.0, "imag": {"is": "float", "hex": "fff0000000000000"}},
    {"is": "str", "base64": "7bKA"},
    {"is": "bytes", "array": "b"},
    {"is": "bytearray", "base64": "YQ=="},
    *({"is": kind, "items": [1]} for kind in ("tuple", "set", "frozenset", "size")),
    *({"is": kind, "keys": [1], "values": [2]} for kind in ("dict", "counter")),
    {"is": "ordered_dict", "keys": [], "values": [], "metadata": 3},
    {"is": "dtype", "name": "float16"},
    {"is": "device", "name": "cuda:1"},
    {"is": "scalar", "dtype": "int16", "base64": "AQI="},
    tensor(order=[1, 0], parameter=True, requires_grad=True),
]


def test_the_structure_of_version_1(path):
    write_structure(path, {"version": 1, "state": NODES})
    ordered = OrderedDict()
    ordered._metadata = 3
    expected = [[None, True, 1, 1.0, "a"], -(2**64), np.inf, complex(1, -np.inf), "\udc80"]
    expected += [b"\5\6", bytearray(b"a"), (1,), {1}, frozenset([1]), torch.Size([1]), {1: 2}]
    expected += [Counter({1: 2}), ordered, torch.float16, torch.device("cuda:1"), np.int16(513)]
    expected += [torch.nn.Parameter(torch.tensor([[1.0, 2], [3, 4]]))]
    assert_same(wt.load(path), expected)
    write_structure(path, {"version": 1, "state": {"is": "ndarray", "array": "a", "dtype": "<c8"}})
    assert_same(wt.load(path), np.array([1 + 2j, 3 + 4j], np.complex64))


MALFORMED = {
    "not JSON": b"{",
    "not text": b"\xff",
    "not an object": b"[]",
    "no state": b'{"version": 1}',
    "later version": b'{"version": 2, "state": 1}',
    "NaN": b'{"version": 1, "state": NaN}',
    "deep": b'{"version": 1, "state": ' + b"[" * 65 + b"]" * 65 + b"}",
    "very deep": b"[" * 200_000,
    "kind": {"is": "os.system"},
    "missing array": tensor(array="c"),
    "wrong type": tensor(dtype="int32"),
    "not a type": tensor(dtype="load"),
    "quantised": tensor(array="b", dtype="quint8"),
    "device": tensor(device="meta"),
    "order": tensor(order=[0, 0]),
    "gradient": tensor(array="b", dtype="uint8", requires_grad=True),
    "two types": [tensor(), tensor(dtype="complex64")],
    "bytes twice": [{"is": "bytearray", "array": "b"}] * 2,
    "pointers": {"is": "ndarray", "array": "b", "dtype": "|O"},
    "huge items": {"is": "ndarray", "array": "b", "dtype": "|S99999999"},
    "no character": {"is": "scalar", "dtype": "<U1", "base64": base64.b64encode(b"~~~~").decode()},
    "list as key": {"is": "dict", "keys": [[]], "values": [1]},
    "key twice": {"is": "dict", "keys": [1, 1], "values": [1, 2]},
    "few values": {"is": "dict", "keys": [1], "values": []},
}


@pytest.mark.parametrize("node", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_structure_is_a_value_error(node, path):
    write_structure(path, node if isinstance(node, bytes) else {"version": 1, "state": node})
    with pytest.raises(ValueError, match="cannot read the structure"):
        wt.load(path)


def test_a_wrong_field_raises_nothing_but_a_value_error(path):
    n_refused = n_tried = 0
    for node in NODES[1:]:
        for name in node:
            for wrong in None, -1, "?", [2**70], {}:
                write_structure(path, {"version": 1, "state": node | {name: wrong}})
                n_tried += 1
                try:
                    wt.load(path)
                except ValueError:
                    n_refused += 1
    assert n_refused > 0.9 * n_tried


def test_an_array_of_strings_must_hold_characters(path):
    codes = np.array([[0, 0, 0x11, 0]], np.uint8)
    document = json.dumps({"version": 1, "state": {"is": "ndarray", "array": "a", "dtype": "<U1"}})
    write(path, {"a": codes}, Request(None, None, None, "fast"), None, {KEY: document})
    with pytest.raises(ValueError, match="0x110000, which is not a character"):
        wt.load(path)
    for text in np.array(["\U0010ffff\udc80"], ">U2"), np.array("a"), np.zeros((0, 2), "U3"):
        assert_same(round_trip(text, path), text)


def test_keys_that_share_a_hash_are_limited(path):
    keys = [k * sys.hash_info.modulus for k in range(1025)]
    assert round_trip(set(keys[1:]), path) == set(keys[1:])
    with pytest.raises(TypeError, match="cannot store 'a'.*same hash"):
        wt.save({"a": set(keys)}, path)
    for kind in "set", "frozenset", "dict":
        node = {"is": kind, "items": keys, "keys": keys, "values": keys}
        write_structure(path, {"version": 1, "state": node})
        with pytest.raises(ValueError, match="same hash"):
            wt.load(path)


def test_a_missing_device_is_named_and_another_can_be_chosen(device, path):
    write_structure(path, {"version": 1, "state": tensor(device="cuda:99")})
    with pytest.raises(RuntimeError, match="cuda:99.*device='cpu'"):
        wt.load(path)
    assert_same(wt.load(path, device=device), torch.tensor([[1.0, 2], [3, 4]], device=device))
    with pytest.raises(ValueError, match="not a device"):
        wt.load(path, device="gpu")


def test_max_nbytes_counts_every_array(path):
    wt.save([torch.zeros(1000), np.zeros(100, np.uint8)], path)
    assert len(wt.load(path, max_nbytes=4100)) == 2
    with pytest.raises(ValueError, match="4100 bytes"):
        wt.load(path, max_nbytes=4099)


def test_a_file_of_plain_arrays_gives_tensors(field, device, path):
    arrays = {"a": field, "b": field.T.bfloat16(), "c": field > 0}
    warpfuse.save(path, arrays)
    assert_same(wt.load(path, device=device), arrays)
    warpfuse.save(path, np.asfortranarray(field.cpu().numpy()))
    assert_same(wt.load(path), field.cpu())


def test_file_objects(field):
    wt.save({"a": field, "step": 3}, file := io.BytesIO())
    assert_same(wt.load(io.BytesIO(file.getvalue())), {"a": field, "step": 3})
