"""Sends TensorFlow's own file system through the overlay: every op that takes a path, and `tf.io.gfile`."""

import functools
import glob
import os
import re
from typing import Any, NamedTuple

from pipeline_viz.watch.guard.overlay import Overlay
from pipeline_viz.watch.guard.tensorflow_gfile import guard_gfile, is_url, tf_module
from pipeline_viz.watch.guard.wrapping import Function, Translate, redirect, translated, wrap

_PART = re.compile(r"_temp(_\w+)?/part[^/]*$")  # a checkpoint is written in parts, which are then merged
_USUAL_SHARDS = ("data-00000-of-00001", "data-00000-of-00002", "data-00001-of-00002")


class _Input(NamedTuple):
    """The input of an op that holds a path."""

    position: int
    keyword: str
    translate: Translate
    reads: bool = False


def guard_tensorflow(tf: Any, overlay: Overlay) -> None:
    guard_gfile(tf, overlay)
    _Ops(tf, overlay).install()


class _Ops:
    """Every op is run or put in a graph by one of three functions, so those are wrapped."""

    def __init__(self, tf: Any, overlay: Overlay) -> None:
        self._tf = tf
        self._overlay = overlay
        self._is_exporting = tf_module("saved_model.save_context").in_save_context
        file, read, discard = self._file_to_write, overlay.for_reading, overlay.for_discarding
        inputs = {
            "WriteFile Save SaveSlices": [_Input(0, "filename", file)],
            "DatasetToTFRecord ExperimentalDatasetToTFRecord": [_Input(1, "filename", file)],
            "SaveV2": [_Input(0, "prefix", self._checkpoint_to_write)],
            "MergeV2Checkpoints": [
                _Input(0, "checkpoint_prefixes", self._checkpoint_to_write),
                _Input(1, "destination_prefix", self._checkpoint_to_write),
            ],
            "SaveDataset SaveDatasetV2": [_Input(1, "path", overlay.for_filling)],
            "CacheDataset CacheDatasetV2": [_Input(1, "filename", discard)],
            "SnapshotDataset SnapshotDatasetV2": [_Input(1, "path", discard)],
            "CreateSummaryFileWriter": [_Input(1, "logdir", discard)],
            "RestoreV2": [_Input(0, "prefix", self._checkpoint_to_read, reads=True)],
            "LoadDataset": [_Input(0, "path", read, reads=True)],
            "ReadFile": [_Input(0, "filename", read, reads=True)],
            "TFRecordDataset TFRecordDatasetV2 TextLineDataset CSVDataset CSVDatasetV2 "
            "FixedLengthRecordDataset FixedLengthRecordDatasetV2": [_Input(0, "filenames", read, reads=True)],
        }
        self._inputs = {op: each for ops, each in inputs.items() for op in ops.split()}

    def install(self) -> None:
        eager = tf_module("pywrap_tfe")
        run = eager.TFE_Py_FastPathExecute

        # Not by `wrap`: every eager op comes through here, so it is kept as short as it can be.
        def run_fast(context: Any, op: str, name: Any, *inputs: Any) -> Any:
            return run(context, op, name, *(self._now(op, inputs) if op in self._inputs else inputs))

        eager.TFE_Py_FastPathExecute = run_fast
        wrap(tf_module("eager.execute"), "execute", self._run)
        wrap(tf_module("framework.op_def_library"), "_apply_op_helper", self._add_to_graph)
        wrap(tf_module("ops.gen_io_ops"), "matching_files", self._matching_files)
        self._tf.io.matching_files = tf_module("ops.gen_io_ops").matching_files
        redirect(tf_module("ops.gen_logging_ops"), "print_v2", 1, "output_stream", self._stream_to_write)
        redirect(tf_module("profiler.profiler_v2"), "start", 0, "logdir", self._overlay.for_discarding)
        self._tf.profiler.experimental.start = tf_module("profiler.profiler_v2").start
        reader = tf_module("training.py_checkpoint_reader").CheckpointReader
        redirect(reader, "__init__", 1, "filename", self._checkpoint_to_read)
        saved_model = tf_module("saved_model.pywrap_saved_model")
        redirect(saved_model, "Save", 0, "export_dir", self._overlay.for_discarding)  # only makes the folder
        fingerprints = saved_model.fingerprinting
        for name in (
            "CreateFingerprintDef",
            "ReadSavedModelFingerprint",
            "SingleprintFromSM",
            "SingleprintFromFP",
        ):
            redirect(fingerprints, name, 0, "export_dir", self._saved_model_to_read)

    def _file_to_write(self, path: str) -> str:
        if not is_url(path):  # these ops make the folders on the way
            os.makedirs(os.path.dirname(path.removeprefix("file://")) or os.curdir, exist_ok=True)
        return self._overlay.for_replacing(path)

    def _stream_to_write(self, stream: str) -> str:
        return (
            f"file://{self._overlay.for_discarding(stream[7:])}" if stream.startswith("file://") else stream
        )

    def _checkpoint_to_write(self, prefix: str) -> str:
        """All of a checkpoint's files go where its index goes."""
        whole = _PART.sub("", prefix)
        if not is_url(whole):
            os.makedirs(os.path.dirname(whole.removeprefix("file://")) or os.curdir, exist_ok=True)
            shards = {
                *glob.glob(f"{glob.escape(whole)}.data-*"),
                *(f"{whole}.{name}" for name in _USUAL_SHARDS),
            }
            self._overlay.keep_together([f"{whole}.index", *shards])
        index = self._overlay.for_replacing(f"{whole}.index")
        return index.removesuffix(".index") + prefix.removeprefix(whole)

    def _checkpoint_to_read(self, prefix: str) -> str:
        return self._overlay.for_reading(f"{prefix}.index").removesuffix(".index")

    def _saved_model_to_read(self, folder: str) -> str:
        return os.path.dirname(self._overlay.for_reading(os.path.join(folder, "saved_model.pb")))

    def _matching_files(self, original: Function, pattern: Any, name: Any = None) -> Any:
        tf = self._tf
        if not (self._overlay.in_use and tf.executing_eagerly()):
            return original(pattern, name)
        patterns = tf.reshape(pattern, [-1]).numpy().tolist()
        return tf.constant(sorted(tf.io.gfile.glob(patterns)), tf.string)

    def _now(self, op: str, inputs: Any) -> list[Any]:
        values = list(inputs)
        for each in self._inputs[op]:
            if self._overlay.in_use or not each.reads:
                paths = self._tf.convert_to_tensor(values[each.position], self._tf.string).numpy()
                values[each.position] = self._tf.constant(_each_translated(each.translate, paths))
        return values

    def _run(
        self, original: Function, op_name: Any, num_outputs: int, inputs: Any, *args: Any, **kwargs: Any
    ) -> Any:
        op = os.fsdecode(op_name)
        inputs = self._now(op, inputs) if op in self._inputs else inputs
        return original(op_name, num_outputs, inputs, *args, **kwargs)

    def _add_to_graph(self, original: Function, op: str, /, *args: Any, **values: Any) -> Any:
        if op in self._inputs and not self._is_exporting():  # an exported graph is not run here
            for each in self._inputs[op]:
                values[each.keyword] = self._later(each, values[each.keyword])
        return original(op, *args, **values)

    def _later(self, each: _Input, value: Any) -> Any:
        """A graph's paths are known only as it runs."""
        tf = self._tf
        if each.reads and not self._overlay.in_use:
            return value
        if each.reads and each.translate != self._checkpoint_to_read:
            # Not by a call of Python, which would make the pipeline look as if it could not be modelled.
            for pattern, replacement in self._overlay.rewrites():
                value = tf.strings.regex_replace(value, pattern, replacement)
            return value
        paths = tf.convert_to_tensor(value, tf.string)
        known = tf.get_static_value(paths)
        translate = functools.partial(_each_translated, each.translate)
        if known is not None and each.translate == self._overlay.for_discarding:
            return tf.constant(translate(known))
        result = tf.numpy_function(
            lambda paths: translate(paths), [paths], tf.string, stateful=not each.reads
        )
        result.set_shape(paths.shape)
        return result


def _each_translated(translate: Translate, paths: Any) -> Any:
    import numpy as np

    result = np.array(paths, dtype=object)
    result.flat[:] = [translated(path, translate) for path in result.flat]
    return result
