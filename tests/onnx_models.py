"""Builds ONNX files, and runs them through `kernlap model` on a real driver."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
from harness import BUILD, Workspace
from onnx import helper, numpy_helper

# Oclgrind's reports about a kernel all have a "Kernel:" line; the other two forms are about API calls and itself.
OCLGRIND_REPORT = re.compile(r"^\s+Kernel: |Oclgrind - |OCLGRIND FATAL ERROR", re.MULTILINE)
# Building kernels is most of these tests' time, so all suites and presets keep theirs here, by their source text.
# A test that tunes, or that is about the cache, sets a KERNLAP_CACHE of its own.
KERNEL_CACHE = Path(os.environ.get("KERNLAP_TEST_CACHE", BUILD / "kernel-cache"))


def element_type(dtype):
    return numpy_helper.from_array(np.zeros(0, dtype)).data_type


class Model:
    """A graph under construction, whose tensors are known by name. Nothing is checked, so it may be a faulty one."""

    def __init__(self, opset):
        self.proto = helper.make_model(
            helper.make_graph([], "test", [], []), opset_imports=[helper.make_opsetid("", opset)], ir_version=8
        )
        self.graph = self.proto.graph
        self.feeds = {}
        self.names_made = 0

    def new_name(self, stem):
        self.names_made += 1
        return f"{stem}{self.names_made}"

    def input(self, array, name=None, shape=None):
        """Adds a graph input that `run_model` feeds with `array`. A `shape` may declare symbolic dimensions."""
        name = name or self.new_name("input")
        self.feeds[name] = array = np.asarray(array)
        declared = array.shape if shape is None else shape
        self.graph.input.append(helper.make_tensor_value_info(name, element_type(array.dtype), declared))
        return name

    def initializer(self, array, name=None):
        name = name or self.new_name("constant")
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def raw_initializer(self, data_type, shape, raw_data):
        """For the types that NumPy lacks."""
        name = self.new_name("constant")
        self.graph.initializer.add(name=name, data_type=data_type, dims=shape, raw_data=raw_data)
        return name

    def import_domain(self, domain):
        if all(entry.domain != domain for entry in self.proto.opset_import):
            self.proto.opset_import.add(domain=domain, version=1)

    def node(self, operator, *inputs, outputs=1, name=None, **attributes):
        """Adds a node, and returns its output's name, or a list if it has several.

        An input that is None is left out. `outputs` is a count or a list of names. Arrays become tensor attributes.
        """
        if isinstance(outputs, int):
            outputs = [self.new_name("value") for _ in range(outputs)]
        attributes = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        inputs = [tensor or "" for tensor in inputs]
        name = self.new_name(operator) if name is None else name
        self.graph.node.append(helper.make_node(operator, inputs, outputs, name, **attributes))
        return outputs[0] if len(outputs) == 1 else outputs

    def output(self, name, dtype=np.float32, shape=None):
        self.graph.output.append(helper.make_tensor_value_info(name, element_type(dtype), shape))

    def save(self, path):
        path.write_bytes(self.proto.SerializeToString())


def run_model(work, model, *options):
    """Runs the model once on its feeds. Returns its outputs in the graph's order, and the command's JSON."""
    model.save(work.folder / "m.onnx")
    command = ["model", "m.onnx"]
    for index, (name, array) in enumerate(model.feeds.items()):
        np.save(work.folder / f"input_{index}.npy", array)
        command += ["--input", f"{name}=input_{index}.npy"]
    if "--runs" not in options:
        command += ["--runs", 1]
    # An earlier run's files must not stand in for ones that this run fails to write.
    saved = work.folder / "outputs"
    shutil.rmtree(saved, ignore_errors=True)
    result = work.kernlap(*command, "--save-outputs", saved, "--format", "json", *options)
    outputs = [np.load(saved / f"output_{index}.npy") for index in range(len(model.graph.output))]
    return outputs, json.loads(result.stdout)


class OclgrindWorkspace(Workspace):
    """Fails any command about which Oclgrind reports something, since that leaves the exit status alone."""

    def call(self, *command, **options):
        result = super().call(*command, **options)
        assert not OCLGRIND_REPORT.search(result.stderr), result.stderr[:4000]
        return result


def pocl_workspace(folder):
    return Workspace(
        folder,
        OCL_ICD_VENDORS="/etc/OpenCL/vendors/pocl.icd",
        POCL_CACHE_DIR=KERNEL_CACHE / "pocl",
        KERNLAP_CACHE=KERNEL_CACHE / "kernlap",
    )


def oclgrind_workspace(folder):
    """A workspace on Oclgrind, in which a race, an invalid access or a failed API call fails the test."""
    return OclgrindWorkspace(
        folder,
        OCL_ICD_VENDORS="/usr/lib/oclgrind/liboclgrind-rt-icd.so",
        OCLGRIND_DATA_RACES=1,
        OCLGRIND_CHECK_API=1,
        OCLGRIND_MAX_ERRORS=20,
        KERNLAP_CACHE=KERNEL_CACHE / "kernlap",
    )
