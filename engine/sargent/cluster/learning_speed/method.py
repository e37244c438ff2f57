"""The parameters and capabilities of learning-speed clustering."""

from collections.abc import Iterator
from typing import Any

from sargent.cluster.learning_speed.options import ACTIVATIONS, TRAINING_FIELDS, TrainingOptions
from sargent.cluster.method import Method, Parameter
lazy from sargent.arrays import Floats
lazy from sargent.cluster.base import Step
lazy from sargent.cluster.learning_speed.run import generate_learning_speed_steps

FORMS = {
    "auto": ("Automatic (ours)", "Sargent's extension: tries curved and free shapes, and keeps the best supported."),
    "first-epoch": (
        "First epoch (paper)",
        "The paper's method: splits rows by the neuron that learns them faster in one step.",
    ),
    "linear": ("Linear (paper)", "The paper's linear discriminants: flat boundaries, close to soft k-means."),
    "quadratic": ("Quadratic (ours)", "Sargent's extension: tilted ellipsoids, close to a Gaussian mixture."),
    "free": ("Free shape (ours)", "Sargent's extension: any shape, by a vote of spectral and linkage clusterings."),
}
_ACTIVATION_CHOICES = {name: (name, "") for name in ACTIVATIONS}


def _define_training_parameter(name: str, *args: Any, **kwargs: Any) -> Parameter:
    forms = [form for form, names in TRAINING_FIELDS.items() if name in names]
    return Parameter(name, *args, **kwargs, requires=("form", forms), is_advanced=True)  # type: ignore[misc]


class LearningSpeedMethod(Method):
    name, title = "learning-speed", "Learning speed"
    description = "Groups the rows that a neural network learns together. Finds clusters of any shape."
    parameters = (
        Parameter("form", "Form", "The paper's forms of learning speed, and Sargent's own.", "choice", "auto", FORMS),
        _define_training_parameter(
            "activation", "Activation", "The hidden neurons' function.", "choice", "tanh", _ACTIVATION_CHOICES
        ),
        _define_training_parameter("rate", "Rate", "The learning rate. Too high a rate diverges.", "float"),
        _define_training_parameter(
            "momentum", "Momentum", "The fraction of a step that carries into the next.", "float", bounds=(-0.01, 0.99)
        ),
        _define_training_parameter("epochs", "Epochs", "The maximum passes over the rows.", "int", bounds=(0, 10_000)),
        _define_training_parameter("starts", "Starts", "The number of random networks tried for each split.", "int"),
        _define_training_parameter(
            "ridge",
            "Ridge",
            "The fraction of the mean column variance added to each ellipsoid.",
            "float",
            bounds=(0, 1),
        ),
        _define_training_parameter("width", "Neurons", "The width of the hidden layer.", "int", bounds=(0, 10_000)),
    )
    variants = tuple({"form": form} for form in FORMS)
    finds_nonconvex_clusters = True

    @property
    def training(self) -> TrainingOptions:
        return TrainingOptions(**{name: value for name, value in self.values.items() if name != "form"})

    def iterate_steps(self, X: Floats, k: int) -> Iterator[Step]:
        return generate_learning_speed_steps(X, k, form=self.values["form"], training=self.training, seed=self.seed)

    def describe_method(self) -> str:
        return f"learning speed, {self.values['form']}"
