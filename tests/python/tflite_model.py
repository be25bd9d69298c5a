"""Writes small int8 TensorFlow Lite networks, with LiteRT's own schema and random weights."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

Op, Type = schema.BuiltinOperator, schema.TensorType
RELU = schema.ActivationFunctionType.RELU


@dataclass
class Activation:
    index: int
    shape: list
    scale: float
    zero: int


def filled(kind, **fields):
    made = kind()
    vars(made).update(fields)
    return made


class Network:
    def __init__(self, shape):
        self.random = np.random.default_rng(0)
        self.graph = filled(schema.SubGraphT, name="main", tensors=[], operators=[])
        self.model = filled(
            schema.ModelT,
            version=3,
            subgraphs=[self.graph],
            operatorCodes=[],
            buffers=[schema.BufferT()],
        )
        self.input = self.activation(shape, 1 / 64, -3)
        self.graph.inputs = [self.input.index]

    def tensor(self, shape, kind, scales=(), zero=0, axis=0, values=None):
        tensor = filled(schema.TensorT, name=f"t{len(self.graph.tensors)}", shape=shape, type=kind)
        if len(scales):
            tensor.quantization = filled(
                schema.QuantizationParametersT,
                scale=list(scales),
                zeroPoint=[zero] * len(scales),
                quantizedDimension=axis,
            )
        if values is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(filled(schema.BufferT, data=values.ravel().view(np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def activation(self, shape, scale, zero):
        return Activation(self.tensor(shape, Type.INT8, [scale], zero), shape, scale, zero)

    def integers(self, values):
        return self.tensor([len(values)], Type.INT32, values=np.array(values, np.int32))

    def apply(self, code, inputs, output, options=None, **fields):
        self.model.operatorCodes.append(
            filled(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code, version=1)
        )
        operator = filled(
            schema.OperatorT,
            opcodeIndex=len(self.model.operatorCodes) - 1,
            inputs=inputs,
            outputs=[output.index],
        )
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = filled(getattr(schema, f"{options}T"), **fields)
        self.graph.operators.append(operator)
        return output

    def weighted(self, x, shape, axis):
        """The operands of a layer whose results spread about as widely as its input."""
        channels = shape[axis]
        terms = np.prod(shape) // channels
        scales = self.random.uniform(0.8, 1.2, channels).astype(np.float32) / 73 / np.sqrt(terms)
        weights = self.random.integers(-127, 128, shape, np.int8)
        bias = self.random.integers(-2000, 2000, channels, np.int32)
        return [
            x.index,
            self.tensor(shape, Type.INT8, scales, axis=axis, values=weights),
            self.tensor([channels], Type.INT32, scales * np.float32(x.scale), values=bias),
        ]

    def strided(self, x, stride, channels, scale, zero):
        batch, height, width, _ = x.shape
        return self.activation([batch, height // stride, width // stride, channels], scale, zero)

    def convolve(self, x, channels, size, stride=1):
        operands = self.weighted(x, [channels, size, size, x.shape[3]], 0)
        output = self.strided(x, stride, channels, 0.0151, -128)
        fields = {"strideH": stride, "strideW": stride, "fusedActivationFunction": RELU}
        return self.apply(Op.CONV_2D, operands, output, "Conv2DOptions", **fields)

    def depthwise(self, x, stride):
        operands = self.weighted(x, [1, 3, 3, x.shape[3]], 3)
        output = self.strided(x, stride, x.shape[3], 0.0203, 5)
        fields = {"strideH": stride, "strideW": stride, "depthMultiplier": 1}
        return self.apply(
            Op.DEPTHWISE_CONV_2D, operands, output, "DepthwiseConv2DOptions", **fields
        )

    def add(self, x, y):
        output = self.activation(x.shape, 0.0297, -40)
        return self.apply(Op.ADD, [x.index, y.index], output, "AddOptions")

    def pool(self, x, code, size, stride):
        output = self.strided(x, stride, x.shape[3], x.scale, x.zero)
        fields = {"strideH": stride, "strideW": stride, "filterHeight": size, "filterWidth": size}
        return self.apply(code, [x.index], output, "Pool2DOptions", **fields)

    def mean(self, x):
        output = self.activation([x.shape[0], x.shape[3]], 0.0213, -50)
        return self.apply(Op.MEAN, [x.index, self.integers([1, 2])], output, "ReducerOptions")

    def flatten(self, x):
        shape = [x.shape[0], int(np.prod(x.shape[1:]))]
        output = self.activation(shape, x.scale, x.zero)
        return self.apply(Op.RESHAPE, [x.index, self.integers(shape)], output)

    def dense(self, x, channels):
        operands = self.weighted(x, [channels, x.shape[1]], 0)
        output = self.activation([x.shape[0], channels], 0.0407, 2)
        return self.apply(Op.FULLY_CONNECTED, operands, output, "FullyConnectedOptions")

    def squash(self, x, code, options=None, **fields):
        return self.apply(
            code, [x.index], self.activation(x.shape, 1 / 256, -128), options, **fields
        )

    def serialize(self, *outputs):
        self.graph.outputs = [output.index for output in outputs]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def features(net):
    x = net.depthwise(net.convolve(net.input, 16, 3), stride=2)
    x = net.add(x, net.convolve(x, 16, 1))
    return net.pool(x, Op.MAX_POOL_2D, 2, stride=2)


def classifier():
    net = Network([1, 32, 32, 3])
    x = net.pool(net.convolve(features(net), 32, 3), Op.AVERAGE_POOL_2D, 3, stride=2)
    return net.serialize(net.dense(net.flatten(x), 10))


def heads():
    """Side by side, since each would magnify a step in another's result."""
    net = Network([1, 32, 32, 3])
    softmax = net.squash(net.input, Op.SOFTMAX, "SoftmaxOptions", beta=1.0)
    return net.serialize(softmax, net.squash(net.input, Op.LOGISTIC), net.mean(features(net)))
