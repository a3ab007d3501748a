"""A second reader of trace files, written from docs/trace-format.md."""

import io
import struct

HEAD, CHUNK = 4096, 65536
FUNCTION, ENTERED, CALL, COMMAND, COMPLETION, SPAN, UNTIMED_CALL = 3, 8, 9, 11, 12, 22, 36
START = 2


def chunks_of(file):
    """The records' bytes in each chunk after the head."""
    return [file[at + 16 :][: struct.unpack_from("<I", file, at + 4)[0]] for at in range(HEAD, len(file), CHUNK)]


def number(stream):
    [byte] = stream.read(1)
    return byte if byte < 128 else byte - 128 + 128 * number(stream)


def signed(value):
    return value >> 1 ^ -(value & 1)


def zigzag(value):
    value = (value + 2**63) % 2**64 - 2**63
    return value << 1 ^ value >> 63


def encoded(value):
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + encoded(value // 128)


class Chunk:
    """Gives each record in full, as its kind and the bytes of its time and fields."""

    def __init__(self, records):
        self.stream = io.BytesIO(records)
        self.patterns = []
        self.command = self.completion = self.present = 0
        self.stamps = [0] * 5

    def __iter__(self):
        while first := self.stream.read(1):
            if first[0] < 0x80:
                yield first[0], self.full(first[0])
            else:
                kind, fields = self.short_completion(first[0]) if first[0] >= 0xFE else self.repeated(first[0])
                yield kind, b"".join(map(encoded, fields))

    def full(self, kind):
        body = self.stream.read(int.from_bytes(self.stream.read(2), "little"))
        if kind in (ENTERED, CALL, COMMAND, SPAN, UNTIMED_CALL):
            stream = io.BytesIO(body)
            self.patterns.append((kind, [number(stream) for byte in body if byte < 128]))
        return body

    def repeated(self, first):
        position = first - 0x80 if first < 0xC0 else 64 + 256 * (first - 0xC0) + self.stream.read(1)[0]
        kind, fields = self.patterns[position]
        fields = [0 if kind == UNTIMED_CALL else number(self.stream), *fields[1:]]
        if kind in (CALL, COMMAND, SPAN):
            fields[2] = number(self.stream)
        if kind == COMMAND:
            step, has_other_arguments = divmod(number(self.stream), 2)
            fields[3] = self.command = self.command + signed(step)
            if has_other_arguments:
                place = 8
                for _ in range(3):
                    place += 1 + fields[place]
                fields += [0] * (place + 8 - len(fields))
                fields[place + 7] = number(self.stream)
        return kind, fields

    def short_completion(self, first):
        time, step = (number(self.stream), signed(number(self.stream))) if first == 0xFE else (0, 1)
        self.present = number(self.stream) if first == 0xFE else self.present
        self.completion += step
        steps, last = [0] * 5, 0
        for stamp in range(5):
            if self.present >> stamp & 1:
                self.stamps[stamp] = self.stamps[stamp - (stamp > START)] + signed(number(self.stream))
                steps[stamp], last = zigzag(self.stamps[stamp] - last), self.stamps[stamp]
        return COMPLETION, [time, self.completion, 0, self.present, *steps]


def in_full(records):
    return b"".join(struct.pack("<BH", kind, len(body)) + body for kind, body in records)
