"""Prints a Perfetto trace's tracks and slices as JSON. It knows fields only by their names in Perfetto's own schema.

Run it with build/venv/bin/python: the schema needs a later protobuf than the one that python3-onnx is built for.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent


def fields(message, *allowed):
    """Those that are set. One that this reader would pass over is an error."""
    found = {field.name: value for field, value in message.ListFields()}
    assert found.keys() <= set(allowed), f"{message.DESCRIPTOR.name} has {sorted(found.keys() - set(allowed))}"
    return found


class Sequence:
    """The packets of one writer, which share their interned names."""

    def __init__(self):
        self.interned = None
        self.tracks = {}
        self.slices = []
        self.open_slices = defaultdict(list)

    def add(self, packet):
        contents = ("track_descriptor", "interned_data", "track_event")
        found = fields(packet, "trusted_packet_sequence_id", "sequence_flags", "timestamp", *contents)
        if packet.sequence_flags & TracePacket.SEQ_INCREMENTAL_STATE_CLEARED:
            self.interned = defaultdict(dict)
        else:
            assert packet.sequence_flags == TracePacket.SEQ_NEEDS_INCREMENTAL_STATE
        assert self.interned is not None, "Perfetto drops packets that need state until it has been cleared"
        for field, entries in packet.interned_data.ListFields():
            self.interned[field.name].update({entry.iid: getattr(entry, "name", entry) for entry in entries})
        if "track_descriptor" in found:
            self.add_track(packet.track_descriptor)
        if "track_event" in found:
            self.add_event(packet.track_event, found["timestamp"])

    def add_track(self, descriptor):
        found = fields(descriptor, "uuid", "name", "parent_uuid", "process", "thread", "counter")
        if "process" in found:
            process = fields(descriptor.process, "pid", "process_name")
            track = {"pid": process["pid"], "kind": "process", "name": process["process_name"]}
        elif "thread" in found:
            thread = fields(descriptor.thread, "pid", "tid", "thread_name")
            track = {"pid": thread["pid"], "tid": thread["tid"], "kind": "thread", "name": thread["thread_name"]}
        else:
            track = {"pid": self.tracks[found["parent_uuid"]]["pid"], "kind": "lane", "name": found["name"]}
        if "counter" in found:
            track |= {"kind": "counter", "values": []}
        assert found["uuid"] not in self.tracks
        self.tracks[descriptor.uuid] = track

    def add_event(self, event, time):
        names = ("name_iid", "category_iids", "debug_annotations", "callstack_iid")
        fields(event, "type", "track_uuid", "flow_ids", "terminating_flow_ids", "counter_value", *names)
        if event.type == TrackEvent.TYPE_COUNTER:
            self.tracks[event.track_uuid]["values"].append((time, event.counter_value))
            return
        if event.type == TrackEvent.TYPE_SLICE_END:
            self.open_slices[event.track_uuid].pop()["end"] = time
            return
        [category] = event.category_iids
        item = {
            "name": self.interned["event_names"][event.name_iid],
            "category": self.interned["event_categories"][category],
            "begin": time,
            "end": time,
            "track": self.tracks[event.track_uuid],
            "arguments": dict(map(self.argument, event.debug_annotations)),
            "stack": self.stack(event.callstack_iid),
            "instant": event.type == TrackEvent.TYPE_INSTANT,
            "arrows_out": list(event.flow_ids),
            "arrows_in": list(event.terminating_flow_ids),
        }
        self.slices.append(item)
        if not item["instant"]:
            assert event.type == TrackEvent.TYPE_SLICE_BEGIN
            self.open_slices[event.track_uuid].append(item)

    def stack(self, number):
        """[module, file, line, function] for each frame, the outermost first."""

        def text(kind, iid):
            return self.interned[kind][iid].str.decode() if iid != 0 else None

        frames = (
            [self.interned["frames"][iid] for iid in self.interned["callstacks"][number].frame_ids] if number else []
        )
        return [
            [
                text("mapping_paths", *self.interned["mappings"][frame.mapping_id].path_string_ids),
                text("source_paths", frame.source_path_iid),
                frame.line_number,
                text("function_names", frame.function_name_id),
            ]
            for frame in frames
        ]

    def argument(self, annotation):
        found = fields(annotation, "name_iid", "int_value", "string_value")
        name = self.interned["debug_annotation_names"][found.pop("name_iid")]
        [value] = found.values()
        return name, value


def main(file):
    trace = Trace.FromString(Path(file).read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "Some fields are not in the schema, or have another type there"
    [sequence_id] = {packet.trusted_packet_sequence_id for packet in trace.packet}
    assert sequence_id != 0
    sequence = Sequence()
    for packet in trace.packet:
        sequence.add(packet)
    assert not any(sequence.open_slices.values()), "Some slices never end"
    json.dump({"tracks": list(sequence.tracks.values()), "slices": sequence.slices}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
