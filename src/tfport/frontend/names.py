"""Tensors by the names that users know them by."""

import shlex
from collections.abc import Iterable

from tfport.errors import UsageError
from tfport.formats import Model, Signature, Tensor


def name_of(tensor: Tensor) -> str:
    return f"{tensor[0]}:{tensor[1]}" if tensor[1] else tensor[0]


def flags(option: str, names: Iterable[str]) -> str:
    """Options to paste into a shell."""
    return " ".join(f"{option} {shlex.quote(name)}" for name in names)


def closest(name: str, known: Iterable[str]) -> str:
    import difflib

    names, wanted = list(known), name.lower()
    exact = [n for n in names if wanted in (n.lower(), n.lower().rpartition("/")[2])]
    similar = [n for n in names if abs(len(n) - len(name)) <= 8][:20_000]
    partial = sorted((n for n in names if wanted in n.lower()), key=len)
    found = dict.fromkeys([*exact, *difflib.get_close_matches(name, similar), *partial])
    return ", ".join(list(found)[:4])


def choose_signature(model: Model, key: str | None, required: bool) -> tuple[str, Signature | None]:
    signatures = model.signatures
    if key is not None and key not in signatures:
        present = (
            f"it has {', '.join(signatures)}" if signatures else "it has none, so leave that out"
        )
        raise UsageError(f"the model has no signature {key!r}; {present}")
    if key is None and len(signatures) == 1:
        (key,) = signatures
    key = "serving_default" if key is None else key
    if required and signatures and key not in signatures:
        choices = "".join(f"\n  {flags('--signature', [other])}" for other in signatures)
        raise UsageError(f"the model has several signatures. Add one of:{choices}")
    return key, signatures.get(key)


def resolve(model: Model, keys: dict[str, Tensor], name: str) -> tuple[str, Tensor]:
    """The name to write and the tensor, from a signature's key or a tensor's name."""
    name = name.strip()
    if name in keys:
        return name, keys[name]
    node, _, index = name.rpartition(":")
    tensor = (node, int(index)) if node and index.isdecimal() and len(index) < 9 else (name, 0)
    if tensor[0] not in model.nodes:
        similar = closest(tensor[0], [*keys, *model.nodes])
        advice = f"Did you mean {similar}?" if similar else "Leave it out to see what tfport finds."
        raise UsageError(f"the model has no tensor {name!r}. {advice}")
    return name_of(tensor), tensor
