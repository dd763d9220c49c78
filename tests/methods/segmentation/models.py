"""Tiny ONNX models, written as protocol buffers by hand so that the tests need no exporter."""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def node(operator, inputs, outputs, **attributes):
    """Each letter of ``inputs`` and ``outputs`` names a tensor."""
    ends = [field(1, name) for name in inputs] + [field(2, name) for name in outputs]
    text = b"".join(ends) + field(4, operator)
    for name, value in attributes.items():
        text += field(5, field(1, name) + field(3, value) + field(20, 2))
    return field(1, text)


def model(shape, *nodes):
    """The nodes lead from the float input "x" to the output "y". Text in ``shape`` is left open."""
    sides = b"".join(field(1, field(1 if isinstance(s, int) else 2, s)) for s in shape)
    x = field(1, "x") + field(2, field(1, field(1, 1) + field(2, sides)))
    y = field(1, "y") + field(2, field(1, field(1, 1)))
    graph = b"".join(nodes) + field(2, "graph") + field(11, x) + field(12, y)
    return field(1, 8) + field(7, graph) + field(8, field(2, 13))


# Calls whatever is bright a lung.
BRIGHT = model((1, 1, 64, 64), node("Identity", "x", "y"))
