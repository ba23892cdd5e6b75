"""Writers that go round Python's `open`. Each writes `VALUE`, and gives what it then reads back."""

import importlib.util
import os
import shutil

SCENARIOS = {}
VALUE = 2.0


def scenario(function):
    def in_both_folders():
        folders = [os.path.abspath("used"), os.path.abspath("fresh")]
        return [os.chdir(folder) or function() for folder in folders]

    SCENARIOS[function.__name__] = in_both_folders
    return function


@scenario
def checkpoints():
    import tensorflow as tf

    weight = tf.Variable(VALUE)
    checkpoint = tf.train.Checkpoint(weight=weight)
    manager = tf.train.CheckpointManager(checkpoint, "checkpoints", max_to_keep=1)
    manager.save()
    manager.save()
    tf.function(lambda: checkpoint.write("in_graph/weights"))()
    weight.assign(0)
    checkpoint.restore(tf.train.latest_checkpoint("checkpoints"))
    stored = tf.train.load_variable("in_graph/weights", "weight/.ATTRIBUTES/VARIABLE_VALUE")
    return float(weight + stored) / 2


@scenario
def saved_model():
    import tensorflow as tf

    module = tf.Module()
    module.weight = tf.Variable(VALUE)
    tf.saved_model.save(module, "exported")
    return float(tf.saved_model.load("exported").weight)


@scenario
def keras_models():
    import keras

    model = keras.Sequential(
        [keras.Input((1,)), keras.layers.Dense(1, bias_initializer=keras.initializers.Constant(VALUE))]
    )
    model.save("model.keras")
    model.save("model.h5")
    model.save_weights("model.weights.h5")
    model.layers[0].bias.assign([0])
    model.load_weights("model.weights.h5")
    models = (model, keras.saving.load_model("model.keras"), keras.saving.load_model("model.h5"))
    return sum(float(each.layers[0].bias[0]) for each in models) / 3


@scenario
def gfile():
    import tensorflow as tf

    files = tf.io.gfile
    if files.exists("out"):
        files.rmtree("out")
    files.makedirs("out/deep")
    with files.GFile("value.txt", "w") as file:
        file.write(str(VALUE))
    files.copy("value.txt", "copy.txt", overwrite=True)
    files.rename("copy.txt", "out/deep/moved.txt")
    tf.io.write_file("eager.txt", tf.io.read_file("out/deep/moved.txt"))
    tf.function(lambda path: tf.io.write_file(path, str(VALUE)) and None, autograph=False)(
        tf.constant("graph/value.txt")
    )
    tf.print("noted", output_stream="file://printed.txt")
    files.remove("value.txt")
    assert files.glob("out/*/*.txt") == ["out/deep/moved.txt"]
    assert "value.txt" not in files.listdir(".")
    return (float(files.GFile("eager.txt").read()) + float(tf.io.read_file("graph/value.txt").numpy())) / 2


@scenario
def records():
    import tensorflow as tf

    with tf.io.TFRecordWriter("part.tfrecord") as writer:
        writer.write(str(VALUE).encode())
    return float(next(iter(tf.data.TFRecordDataset("part.tfrecord"))).numpy())


@scenario
def prepared_images():
    import keras
    import numpy as np

    shutil.rmtree("images", ignore_errors=True)
    os.makedirs("images/cat")
    keras.utils.save_img(f"images/cat/{VALUE}.png", np.full((2, 2, 3), VALUE), scale=False)
    images = keras.utils.image_dataset_from_directory("images", image_size=(2, 2))
    return float(np.mean([batch for batch, _ in images]))


@scenario
def listed_files():
    import tensorflow as tf

    shutil.rmtree("parts", ignore_errors=True)
    tf.io.write_file(f"parts/{VALUE}.txt", str(VALUE))
    (line,) = tf.data.Dataset.list_files("parts/*.txt").interleave(tf.data.TextLineDataset)
    return float(line.numpy())


@scenario
def stored_datasets():
    import tensorflow as tf

    values = tf.data.Dataset.from_tensors(VALUE)
    values.save("saved")
    datasets = (values.cache("cached"), values.snapshot("snapshot"), tf.data.Dataset.load("saved"))
    return sum(float(value) for dataset in datasets for value in dataset) / 3


@scenario
def summaries():
    import tensorflow as tf

    with tf.summary.create_file_writer("logs").as_default():
        tf.summary.write("loss", VALUE, step=0)
    return VALUE


@scenario
def hdf5():
    import h5py

    with h5py.File("whole.h5", "w") as file:
        file["value"] = VALUE
    with h5py.File("grown.h5", mode="a") as file:
        file.attrs["value"] = VALUE
    with h5py.File("whole.h5") as whole, h5py.File("grown.h5") as grown:
        return (whole["value"][()] + grown.attrs["value"]) / 2


@scenario
def numpy_files():
    import numpy as np

    np.save("saved.npy", [0.0])
    np.load("saved.npy", mmap_mode="r+")[0] = VALUE
    np.array([VALUE]).tofile("raw.bin")
    np.memmap("mapped.bin", float, "w+", shape=1)[0] = VALUE
    return (np.load("saved.npy")[0] + np.fromfile("raw.bin")[0] + np.fromfile("mapped.bin")[0]) / 3


def torch_files():
    import torch

    torch.save(torch.tensor(VALUE), "weights.pt")
    layer = torch.nn.Linear(1, 1)
    layer.bias.data.fill_(VALUE)
    torch.jit.trace(layer, torch.zeros(1)).save("traced.pt")
    return float(torch.load("weights.pt") + torch.jit.load("traced.pt").bias.data) / 2


if importlib.util.find_spec("torch"):
    scenario(torch_files)


@scenario
def arrow_files():
    import pyarrow as pa
    from pyarrow import csv, feather, parquet

    table = pa.table({"value": [VALUE]})
    parquet.write_table(table, "table.parquet")
    parquet.write_to_dataset(table, "tables", existing_data_behavior="delete_matching")
    feather.write_feather(table, "table.feather")
    csv.write_csv(table, "table.csv")
    with pa.OSFile("raw.bin", "wb") as file:
        file.write(str(VALUE).encode())
    tables = [parquet.read_table("table.parquet"), parquet.read_table("tables")]
    tables += [feather.read_table("table.feather"), csv.read_csv("table.csv")]
    return sum(each["value"][0].as_py() for each in tables) / 4


def run_earlier(root):
    """As the user did, with no guard and another value. Each case gets a copy of what that leaves."""
    global VALUE
    VALUE = 1.0
    for name in SCENARIOS:
        (root / "earlier" / name).mkdir(parents=True)
        os.chdir(root / "earlier" / name)
        globals()[name]()
        for case in root.glob(f"*/{name}/fresh"):
            shutil.copytree(".", case.with_name("used"))
    VALUE = 2.0
