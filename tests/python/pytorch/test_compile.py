import copy
import warnings

import pytest
import torch
import torchvision
from support import model_of
from torch import nn
from torch.nn import functional

import tenon
from tenon.pytorch import backend


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch._dynamo.reset()


def compiled(model, target="cpu", **options):
    return torch.compile(model, backend=backend, options={"target": target, **options})


def assert_close(actual, expected, tolerance=1e-4):
    """The tolerance is a share of the largest magnitude."""
    scale = expected.detach().abs().max().item()
    torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance * scale)


@pytest.mark.filterwarnings("error::tenon.TenonWarning")
@pytest.mark.parametrize("chip", ["cpu", "npu"])
def test_resnet18_matches_eager(chip):
    model, images = torchvision.models.resnet18().eval(), torch.randn(1, 3, 224, 224)
    with torch.no_grad():
        assert_close(compiled(model, chip, fallback=False)(images), model(images))


@pytest.mark.filterwarnings("error:aten:tenon.TenonWarning")
@pytest.mark.parametrize("chip", ["cpu", "npu"])
def test_training_follows_eager(chip):
    eager = nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 3, stride=2, groups=2), nn.ReLU(), nn.AvgPool2d(2, 1)),
        *(nn.Flatten(), nn.Linear(64, 10)),
    )
    images, labels = torch.randn(32, 1, 16, 16), torch.randint(10, (32,))

    def train(model, wrap):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        loss_of = wrap(lambda: functional.cross_entropy(model(images), labels))
        losses = []
        for _ in range(20):
            optimizer.zero_grad()
            losses.append(loss_of())
            losses[-1].backward()
            optimizer.step()
        return torch.stack(losses), model[1].running_var

    losses, variances = train(copy.deepcopy(eager), lambda step: compiled(step, chip))
    expected, expected_variances = train(eager, lambda step: step)
    assert expected[-1] < expected[0] / 2
    torch.testing.assert_close(losses, expected, rtol=1e-2, atol=0)
    assert_close(variances, expected_variances, 1e-2)


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


LAYERS = {
    "dilated": (lambda: nn.Conv2d(4, 6, (3, 2), (2, 3), (1, 0), (2, 1)), (2, 4, 10, 9)),
    "one-dimensional": (lambda: nn.Conv1d(4, 4, 3, groups=4), (2, 4, 9)),
    "transposed": (lambda: nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), (2, 4, 5, 6)),
    "pools": (
        lambda: nn.Sequential(nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.AdaptiveAvgPool2d(2)),
        (2, 3, 10, 10),
    ),
    "norms": (lambda: nn.Sequential(nn.GroupNorm(2, 4), nn.SiLU(), nn.LayerNorm(5)), (2, 4, 5)),
    "transformer": (
        lambda: nn.TransformerEncoderLayer(16, 2, 32, 0, "gelu", batch_first=True),
        (2, 5, 16),
    ),
    "causal attention": (
        lambda: Function(
            lambda x: functional.scaled_dot_product_attention(
                x, x[:, :2].sin(), x[:, 2:].cos(), is_causal=True, enable_gqa=True
            )
        ),
        (2, 4, 5, 8),
    ),
    "views": (
        lambda: Function(
            lambda x: torch.cat([x[1:, ::2].T, functional.pad(x[0, :3], (1, 0))[:, None]], 1)
        ),
        (3, 8),
    ),
}


@pytest.mark.filterwarnings("error:aten:tenon.TenonWarning")
@pytest.mark.parametrize("name", LAYERS)
def test_values_and_gradients_match_eager(name):
    make, shape = LAYERS[name]
    layer, x = make(), torch.randn(shape, requires_grad=True)
    leaves = [x, *layer.parameters()]
    actual, expected = compiled(layer)(x), layer(x)
    assert_close(actual, expected)
    weights = torch.randn_like(expected)
    gradients = (torch.autograd.grad(y, leaves, weights) for y in (actual, expected))
    for ours, theirs in zip(*gradients, strict=True):
        assert_close(ours, theirs)


def test_an_embedding_learns():
    table, indices = nn.Embedding(10, 4), torch.tensor([[1, 3, 1]])
    compiled(table)(indices).sum().backward()
    assert table.weight.grad[:, 0].tolist() == [0, 2, 0, 1, 0, 0, 0, 0, 0, 0]


def test_an_unknown_op_runs_in_pytorch_with_one_warning():
    def function(x):
        return torch.lgamma(torch.lgamma(x.exp()) + 2).sum(0)

    model = compiled(function)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for rows in 3, 4, 5:
            x = torch.rand(rows, 4)
            assert_close(model(x), function(x))
    (warning,) = (each for each in caught if each.category is tenon.TenonWarning)
    assert "aten.lgamma.default runs in PyTorch" in str(warning.message)


def test_views_stay_views_and_mutations_arrive():
    def function(x):
        x.mul_(2)
        y = x.T + 1
        return x[1:], y, y.T[1], y.as_strided((2, 2), (1, 1), 1)

    x = torch.randn(3, 4)
    twin = x.clone()
    for actual, expected in zip(compiled(function)(x), function(twin), strict=True):
        assert torch.equal(actual, expected)
        assert (actual.stride(), actual.storage_offset()) == (
            expected.stride(),
            expected.storage_offset(),
        )
    assert torch.equal(x, twin)


def test_torch_tensors_are_inputs():
    model = tenon.compile(model_of("g (bfloat16[2,3] x) => (y) { y = Cast<to=1>(x) }"), "cpu")
    x = torch.randn(3, 2).bfloat16().T
    assert torch.equal(torch.from_dlpack(model(x)), x.float())


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.var(),
        lambda x: x * 1000 / 70000,
        lambda x: x / 1000 * 1e5,
        lambda x: functional.leaky_relu(x, 0.3),
    ],
)
def test_half_floats_meet_scalars_in_float32(function):
    x = (torch.randn(70000) * 8 + 5).half()
    assert_close(compiled(function)(x), function(x), 2e-3)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: functional.embedding(i, x),
        lambda x, i: x[i],
        lambda x, i: x.index_select(0, i),
        lambda x, i: x.index_put((i,), x[:2]),
        lambda x, i: functional.cross_entropy(x[:2], i),
    ],
)
def test_an_index_out_of_range_raises(function):
    x, own = torch.randn(3, 3), compiled(function)
    assert_close(own(x, torch.tensor([2, 0])), function(x, torch.tensor([2, 0])))
    for wrong in 3, -4:
        with pytest.raises(IndexError, match="out of range for size 3"):
            own(x, torch.tensor([1, wrong]))


def test_unusual_operands_give_what_eager_does():
    def rounded(x):
        return x.floor() + x.ceil() + x.round()

    def restrided(x):
        return x.as_strided((2,), (1,), 0) * 1

    assert compiled(rounded)(torch.arange(3)).tolist() == [0, 3, 6]
    assert compiled(torch.sign)(torch.tensor([-2, torch.nan])).tolist() == [-1, 0]
    assert compiled(lambda x: x * 2)(torch.tensor([1j]).conj().imag).tolist() == [-2]
    whole, own = torch.arange(4.0), compiled(restrided)
    assert own(whole[:2]).tolist() == own(whole[2:]).tolist() == [0, 1]
