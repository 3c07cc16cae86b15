"""What one trial is: the spec's `data`, `model`, `train` and `script` with every value settled."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, StrictBool, StrictInt

from sweepkit.files import digest
from sweepkit.spec.scores import Direction
from sweepkit.spec.types import (
    AnyCase,
    Count,
    Fixed,
    Off,
    OneOrMore,
    OrOff,
    Rate,
    Rows,
    Seconds,
    Section,
    Share,
)

Backend = Literal["tensorflow", "jax"]
Activation = Literal[
    "relu", "linear", "sigmoid", "tanh", "elu", "selu", "gelu", "silu", "swish", "leaky_relu", "relu6",
    "softplus", "softsign", "mish", "hard_sigmoid",
]  # fmt: skip
Optimizer = Literal["adam", "adamw", "sgd", "rmsprop", "nadam", "adamax", "adagrad", "adadelta", "lion"]

SHAPELESS = ("train.learning_rate", "model.dropout", "model.conv_dropout", "model.l2")
"""Besides the seed, the settings in which trials of one shape may differ."""
NAMED_SETS = ("mnist", "fashion_mnist", "cifar10", "imdb", "polarity", "mnist_sample", "imdb_sample")


def _whole_set(value: object) -> object:
    """In `[0.1, 0.5, 1]` the 1 is the last fraction; nobody trains on one row."""
    return 1.0 if value == 1 else value


class Source(Section):
    """Where rows come from. A validation or test source takes what it leaves out from `data`."""

    source: Annotated[str, Fixed()]
    """A named set, or a path relative to the spec."""
    target: Annotated[str | None, Fixed()] = None
    """The column to predict."""
    text: Annotated[str | None, Fixed()] = None
    """The column that holds the text."""
    columns: Annotated[list[str] | None, Fixed()] = None
    """Names for the columns of a file with no header."""
    delimiter: Annotated[str | None, Fixed()] = None
    """The character between cells, where it is not found by itself."""
    encoding: Annotated[str | None, Fixed()] = None
    """The file's encoding, where it is not found by itself."""


class Augment(Section):
    shift: Rate = 0
    """The largest shift, as a share of the picture's side."""
    rotate: Annotated[float, Field(ge=0, le=180)] = 0
    """The largest rotation, in degrees."""
    zoom: Rate = 0
    """The largest zoom in or out, as a share."""
    flip: bool = False
    """Mirror half of the pictures left to right."""


class Data(Source):
    task: Annotated[Literal["classification", "regression"] | None, Fixed()] = None
    """Inferred from the target when left out."""
    validation: Annotated[Rows | Share | str | Source | None, Fixed()] = None
    """A fraction, a row count, a path or a source. Default: the source's own part, else 0.2."""
    test: Annotated[Annotated[StrictInt, Field(ge=0)] | Share | str | Source | None, Fixed(), Off(0)] = None
    """As `validation`, or `none`. Default: the source's own test part, if it has one."""
    train_size: Annotated[
        Rows | Annotated[float, Field(gt=0, le=1)] | Literal["all"], BeforeValidator(_whole_set)
    ] = "all"
    """How many training rows to use: a count, a fraction or `all`. Smaller sets lie inside larger ones."""
    positive: Annotated[StrictBool | str | None, Fixed()] = None
    """The label that counts as positive when there are two."""
    group: Annotated[str | None, Fixed()] = None
    """A column whose rows must stay on one side of the split."""
    order_by: Annotated[str | None, Fixed()] = None
    """A column to sort by; the latest rows are held out."""
    features: OneOrMore[str] | None = None
    """The columns to learn from. Default: all that are usable."""
    ignore: OneOrMore[str] = []
    """Columns to leave out."""
    image_size: OrOff[Annotated[OneOrMore[Count], Field(min_length=1, max_length=2)]] = None
    """Resize pictures to this side, or to [height, width]."""
    augment: Augment = Field(default_factory=Augment)
    """Random changes to training pictures."""
    vocab_size: Annotated[int, Field(ge=3)] = 20_000
    """The most words, or n-grams, to keep."""
    min_count: Count = 1
    """Keep only words seen this often in the training rows."""
    max_length: Count = 200
    """The most words of a text that a sequence model reads."""
    ngrams: Annotated[int, Field(ge=1, le=5)] = 1
    """A bag of words also counts runs of up to this many words."""
    weighting: Literal["binary", "count", "tfidf"] | None = None
    """The values in a bag of words. Default: binary."""
    stopwords: bool = False
    """Leave out very common words; negations stay."""
    lemmatize: bool = False
    """Reduce words to their dictionary form."""
    language: Annotated[str, Fixed()] = "en"
    """The language for stop words and lemmas."""
    token_ids: Annotated[bool | None, Fixed()] = None
    """Whether an .npz file's integer rows are token ids. Default: for models known to embed them."""


class Family(Section):
    dense_layers: Annotated[int, Field(ge=0, le=1000)] = 1
    """Hidden dense layers; 0 is softmax regression."""
    dense_units: Count = 128
    """The width of each hidden dense layer."""
    activation: AnyCase[Activation] = "relu"
    """The dense layers' activation."""
    dropout: Rate = 0
    """The share dropped after each dense layer."""
    l2: Annotated[float, Field(ge=0)] = 0
    """The weight of the L2 penalty on kernels."""
    batch_norm: bool = False
    """Normalise the hidden layers' outputs."""


class Mlp(Family):
    """Flattened pictures, tables, or text as a bag of words."""

    type: Literal["mlp"] = "mlp"


class Embedded(Family):
    embedding_size: Count = 64
    """The length of a word's vector."""
    embeddings: OrOff[str] = None
    """A GloVe or word2vec text file to start the vectors from; it sets their length."""


class Cnn(Embedded):
    """Convolution blocks over pictures, or in one dimension over word vectors."""

    type: Literal["cnn"] = "cnn"
    filters: Annotated[OneOrMore[Count], Field(min_length=1)] = [32]
    """A block has one ReLU convolution per entry, then a 2x2 max-pool."""
    blocks: Annotated[int, Field(ge=1, le=100)] = 1
    """How many blocks."""
    kernel_size: Count = 3
    """The side of each convolution."""
    padding: Literal["valid", "same"] = "valid"
    """`same` keeps the size of the input."""
    conv_dropout: Rate = 0
    """The share dropped after each block."""


class Recurrent(Embedded):
    recurrent_layers: Annotated[int, Field(ge=1, le=100)] = 1
    """How many recurrent layers are stacked."""
    bidirectional: bool = False
    """Read each sequence in both directions."""


class Lstm(Recurrent):
    """An LSTM over word vectors or a series, with padding masked."""

    type: Literal["lstm"] = "lstm"
    lstm_size: Count = 64
    """The units of each LSTM layer."""


class Gru(Recurrent):
    """A GRU over word vectors or a series, with padding masked."""

    type: Literal["gru"] = "gru"
    gru_size: Count = 64
    """The units of each GRU layer."""


class Layer(Section):
    """A Keras layer by name, with its arguments as further keys; or, with `layers`, a group of them."""

    model_config = ConfigDict(extra="allow")

    type: str | None = None
    repeat: Annotated[int, Field(ge=0, le=1000)] = 1
    layers: list["Layer"] = []

    def flattened(self) -> list["Layer"]:
        return ([one for layer in self.layers for one in layer.flattened()] or [self]) * self.repeat


class Layers(Section):
    """Any stack of Keras layers."""

    type: Literal["layers"] = "layers"
    layers: list[Layer]
    """Keras layers by name. Any argument can be searched, and so can `repeat`."""

    def flattened(self) -> list[Layer]:
        return [one for layer in self.layers for one in layer.flattened()]


class Builder(Section):
    """A model that your own function builds."""

    type: Literal["python"] = "python"
    builder: Annotated[str, Field(pattern=r"^.+\.py:\w+$")]
    """`file.py:function`, called with `input_shape`, `outputs` and the `params`."""
    params: dict[str, Any] = {}
    """The function's other arguments. A list is always a choice."""


Model = Mlp | Cnn | Lstm | Gru | Layers | Builder


class Train(Section):
    epochs: Count = 10
    """The most passes over the training rows."""
    batch_size: Count = 32
    """Rows to a step."""
    learning_rate: Annotated[float, Field(gt=0)] = 1e-3
    """The optimizer's rate, at the start of any schedule."""
    optimizer: AnyCase[Optimizer] = "adam"
    """A Keras optimizer, with its default arguments."""
    loss: str | None = None
    """A Keras loss by name. Default: cross-entropy, or squared error for regression."""
    schedule: OrOff[Literal["cosine", "linear", "exponential"]] = None
    """Lower the rate over the epochs."""
    patience: OrOff[Count] = None
    """Stop after this many epochs with no better score."""
    stop_stuck: bool | None = None
    """Stop a trial that stays at the baseline. Default: on under a pruner."""
    class_weight: OrOff[Literal["balanced"] | dict[str, Annotated[float, Field(gt=0)]]] = None
    """`balanced`, or a weight for each label."""
    metrics: Annotated[OneOrMore[str], Fixed()] = []
    """Scores to record besides the loss, the objective, and accuracy or MAE."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """`bfloat16` computes in half precision and keeps float32 weights."""
    backend: Backend = "tensorflow"
    """The Keras backend."""
    timeout: OrOff[Seconds] = None
    """Fail a trial that trains for longer: seconds, or such as `10m` or `2h`."""
    log_every: OrOff[Count] = None
    """Also record the training scores every so many steps."""


class Script(Section):
    command: Annotated[str | list[str], Fixed()]
    """Split into words, then `{name}` is replaced in each. No shell is involved."""
    params: dict[str, Any] = {}
    """The values for `{name}`. A list is always a choice."""
    inputs: Annotated[OneOrMore[str], Fixed()] = []
    """Folders that it reads, and files that the command does not name. A change to one starts a revision."""
    timeout: OrOff[Seconds] = None
    """Fail a trial that runs for longer."""


class Settings(Section):
    """Either `script`, or `data` and `model`. Data paths are absolute; code paths are relative to the spec."""

    seed: int = 0
    """Seeds this trial's weights, shuffling and dropout; repeats differ in it."""
    split_seed: int = 0
    """Seeds the split, which is the same for every trial and repeat."""
    objective: str = "val_loss"
    """The per-epoch score that picks the best epoch."""
    direction: Direction = "minimize"
    data: Data | None = None
    model: Annotated[Model, Field(discriminator="type")] | None = None
    train: Train = Field(default_factory=Train)
    script: Script | None = None

    @property
    def text_as(self) -> Literal["bag", "tokens"]:
        """The form in which this trial's model reads text."""
        if isinstance(self.model, Layers):
            return "tokens" if any(layer.type == "Embedding" for layer in self.model.flattened()) else "bag"
        if isinstance(self.model, Builder):
            return "bag" if self.data and self.data.weighting else "tokens"
        return "bag" if isinstance(self.model, Mlp) else "tokens"

    def shape_key(self) -> str:
        """Equal for trials that can share one compiled graph, or be stacked into one computation."""
        dumped = self.model_dump(mode="json", exclude={"seed"})
        for section, _, key in (name.partition(".") for name in SHAPELESS):
            (dumped[section] or {}).pop(key, None)
        return digest(dumped)
