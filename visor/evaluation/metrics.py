"""The paper's measures (section 4.2)."""

from collections.abc import Sequence

from torch import Tensor


def level_metrics(estimates: Tensor, truths: Tensor) -> dict[str, float]:
    """Acc, MAE in levels, and the share within one level, which the paper calls CA(1)."""
    errors = (estimates - truths).abs().double()
    shares = {"accuracy": errors == 0, "level_mae": errors, "within_one_level": errors <= 1}
    return {name: float(values.double().mean()) for name, values in shares.items()}


def cumulative_accuracy(errors: Tensor, tolerances: Sequence[float]) -> dict[str, float]:
    """CA(c): the share of absolute errors below each tolerance c."""
    return {f"{tolerance:g}": float((errors < tolerance).double().mean()) for tolerance in tolerances}
