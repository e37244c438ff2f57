"""Training options. This module imports no numerical code, so front ends can load it at startup."""

from dataclasses import dataclass

ACTIVATIONS = ("tanh", "logistic", "linear")


@dataclass(frozen=True)
class TrainingOptions:
    """Advanced settings of learning speed. None takes the form's own default."""

    activation: str = "tanh"
    rate: float | None = None
    momentum: float | None = None
    epochs: int | None = None
    starts: int | None = None
    width: int | None = None
    ridge: float | None = None


# The fields of `TrainingOptions` that each form reads.
TRAINING_FIELDS = {
    "auto": ("width",),
    "first-epoch": ("activation", "rate", "starts"),
    "linear": ("rate", "momentum", "epochs", "starts"),
    "quadratic": ("rate", "momentum", "epochs", "starts", "ridge"),
    "free": ("width",),
}
