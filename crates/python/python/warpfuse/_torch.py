"""The rules that PyTorch keeps for its own operators, and that DLPack knows nothing of."""

import sys
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from ._native import Tensor


def is_tensor(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def has_names(tensor: Any) -> bool:
    return not _is_wrapper(tensor) and any(getattr(tensor, "names", ()))


def check_has_memory(tensor: Any) -> None:
    """Refuses a tensor that is not plain values in memory. PyTorch would lend any address for it."""
    if (flaw := _flaw(tensor)) is not None:
        kind, way = flaw
        raise TypeError(f"{kind} does not hold plain values in memory: {way}")


def check_fits_its_storage(tensor: Any, borrowed: Tensor) -> None:
    """Refuses a tensor whose storage has shrunk, as sharded training does to idle parameters."""
    if not _all_fit([tensor], [borrowed]):
        raise TypeError("the tensor's storage has been freed, or is too small for it")


def announce_write(tensor: Any) -> None:
    """Tells autograd that the values are about to be replaced, as `copy_` would.

    It is a `copy_` of the tensor onto itself, which moves no data. So PyTorch raises its own errors,
    now or in `backward`, and no gradient flows to the old values.
    """
    tensor.copy_(tensor.detach())


def borrow_plain(tensors: Sequence[Any], *, to_write: bool = False) -> list[Tensor] | None:
    """Borrows many tensors with no Python code for each, if all are of the commonest kind.

    Otherwise it gives None, and borrowing them one by one finds what is wrong, if anything is.
    """
    torch = sys.modules.get("torch")
    if torch is None or not hasattr(getattr(torch, "Tensor", None), "__dlpack_c_exchange_api__"):
        return None
    if not {torch.Tensor, torch.nn.Parameter}.issuperset(map(type, tensors)):
        return None
    flaws = [torch.Tensor.is_neg, torch.Tensor.is_conj, getattr(torch.Tensor, "has_names", None)]
    if to_write and torch.is_grad_enabled():
        flaws.append(attrgetter("requires_grad"))
    if to_write and not torch.is_inference_mode_enabled():
        flaws.append(torch.Tensor.is_inference)
    try:
        if any(any(map(flaw, tensors)) for flaw in flaws if flaw):
            return None
        borrowed = Tensor.borrow_all(tensors)
        if not _all_fit(tensors, borrowed):
            return None
    except (BufferError, RuntimeError, TypeError, ValueError):
        return None
    if to_write:
        torch.autograd.graph.increment_version(tensors)
    return borrowed


def _all_fit(tensors: Sequence[Any], borrowed: list[Tensor]) -> bool:
    torch = sys.modules["torch"]
    storages = list(map(torch.Tensor.untyped_storage, tensors))
    starts = list(map(torch.UntypedStorage.data_ptr, storages))
    return Tensor.all_fit(borrowed, starts, list(map(torch.UntypedStorage.nbytes, storages)))


def _flaw(tensor: Any) -> tuple[str, str] | None:
    """The kind of tensor that this is, and the way to a plain one, unless it is plain."""
    torch = sys.modules["torch"]
    if _is_wrapper(tensor):
        way = "pass a plain tensor, such as to_local() or full_tensor() of a DTensor"
        return f"a {type(tensor).__name__}", way
    if tensor.is_nested:
        return "a nested tensor", "pass each tensor of unbind()"
    if tensor.layout is not torch.strided:
        return f"a tensor of layout {tensor.layout}", "pass to_dense()"
    if tensor.is_quantized:
        return "a quantised tensor", "pass dequantize(), or int_repr() and its scales"
    if tensor.is_meta:
        return "a meta tensor", "give it values on a real device first"
    try:
        has_memory = tensor.untyped_storage().data_ptr() != 0 or tensor.numel() == 0
    except RuntimeError:
        has_memory = False
    if not has_memory:
        return "a tensor with no storage", "pass a real one, outside torch.func's transforms"
    return None


def _is_wrapper(tensor: Any) -> bool:
    """Whether its class redefines PyTorch's operators, so that its memory is not its values."""
    return type(tensor).__torch_dispatch__ is not sys.modules["torch"].Tensor.__torch_dispatch__
