"""Widget Captioning (Li et al., 2020): widget_captions.csv and split/{train,dev,test}.txt."""

from collections.abc import Iterable, Iterator

from vut_beam import files
from vut_beam.rows import Absent, Label, Place, Rejection, Target, rico_key
from vut_beam.sources.common import listed_split, read_screen_lists, whole_number
from vut_beam.tables import read_table
from vut_tf.screens import Annotation
from vut_tf.tasks.text import sentences


def read_splits(folder: str) -> Iterable[tuple[str, str]]:
    return read_screen_lists(folder, "{}.txt").items()


def read_labels(folder: str) -> Iterator[Label | Rejection]:
    splits = dict(read_splits(folder))

    def label(place: Place, dataset: str, screen_id: str, node_id: str, captions: str) -> Label:
        if dataset.lower() == "nr":  # screens that were never published, whatever their ids
            raise Absent(f"{screen_id} of the data set nr")
        screen_id = whole_number(screen_id)
        annotation = Annotation("caption", "human", answers=sentences(captions.split("|")))
        path = ".".join(["0", *node_id.split(".")[1:]])  # the first part stands for the root
        target = Target("path", path if node_id[:1].isdecimal() else node_id)
        split = listed_split(splits, screen_id)
        return Label(rico_key(screen_id), place, annotation, target, split)

    columns = ("datasetId", "screenId", "nodeId", "captions")
    return read_table(files.join(folder, "widget_captions.csv"), columns, label, "captions")
