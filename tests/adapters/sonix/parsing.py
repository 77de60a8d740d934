from intima_adapters.sonix.igtl import Parser


def parse(data, piece_bytes=2**20):
    """Every message in `data`, which arrives in pieces of at most `piece_bytes`."""
    parser, messages, data = Parser(), [], memoryview(data)
    while data:
        space = parser.space()
        count = min(len(space), len(data), piece_bytes)
        space[:count], data = data[:count], data[count:]
        if message := parser.advance(count):
            messages.append(message)
    return messages
