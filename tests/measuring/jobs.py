"""Jobs to measure, and what a real `fit` draws from the same data."""

import pickle

import numpy as np

from pipeline_viz import model as m
from pipeline_viz.traces import Chunk
from pipeline_viz.watch.jobs import Job, Read
from pipeline_viz.watch.measuring import read_job

SIZE = 120
Y = np.arange(SIZE) // 30
X = np.random.default_rng(0).normal(size=(SIZE, 4)).astype("float32")
X[:, 0] = np.arange(SIZE)  # so that a real model can tell which samples it got


def job_of(train, val=None, *, epochs=3, steps=None, validation_steps=None, iterator="keras", **fields):
    loop = m.Loop(epochs=epochs, steps_per_epoch=steps, validation_steps=validation_steps, iterator=iterator)
    call, span = "fit" if iterator == "keras" else "loop", m.Span("train.py", 9)
    reads = {"train": Read(train, m.Reader(m.Role.TRAINS, loop, call=call, span=span), **fields)}
    if val is not None:
        reads["val"] = Read(val, m.Reader(m.Role.EVALUATES, loop, call=call, span=span))
    return Job(reads)


def measured(*data, budget=30, **settings):
    """The trace, as another process gets it. No graph is offered, so every job is read."""
    return pickle.loads(pickle.dumps(read_job(job_of(*data, **settings), lambda reads: None, budget))).trace


def epochs_of(trace, stream="train", field="samples"):
    epochs, parts = [], []
    for event in (event for event in trace.events(0) if event.stream == stream):
        if isinstance(event, Chunk):
            parts += getattr(event, field).tolist()
        else:
            epochs.append(parts)
            parts = []
    return epochs


def shared(trace):
    train, val = (
        {sample for epoch in epochs_of(trace, name) for sample in epoch} for name in ("train", "val")
    )
    return len(train & val)


def really_fitted(train, val=None, *, epochs=3, steps=None, validation_steps=None, **arguments):
    """For each stream and epoch, the samples that Keras hands to a model."""
    import keras

    seen = {"train": [], "val": []}

    class Listener(keras.Model):
        def call(self, inputs):
            return inputs

        def train_step(self, batch):
            seen["train"][-1] += np.asarray(batch[0])[:, 0].astype(int).tolist()
            return {"loss": 0.0}

        def test_step(self, batch):
            seen["val"][-1] += np.asarray(batch[0])[:, 0].astype(int).tolist()
            return {"loss": 0.0}

    epoch_begins = keras.callbacks.LambdaCallback(
        on_epoch_begin=lambda *_: [each.append([]) for each in seen.values()]
    )
    model = Listener()
    model.compile(run_eagerly=True)
    model.fit(
        train,
        validation_data=val,
        epochs=epochs,
        steps_per_epoch=steps,
        validation_steps=validation_steps,
        callbacks=[epoch_begins],
        verbose=0,
        **arguments,
    )
    return seen
