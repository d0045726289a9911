"""Short ways to fill a job's folder, run its batch and look at what is left."""

ID = {"id": "integer"}


def job(dock, columns=ID, top=None, table=None, **files):
    top = {"files": {"from": "inbox/*.csv", **files}, **(top or {})}
    dock.job(columns, top, **{"create": True, **(table or {})})


def drop(dock, **ids):
    """One file for each name, with that id or those ids."""
    for name, values in ids.items():
        lines = ["id", *(values if isinstance(values, list) else [values])]
        dock.write(f"inbox/{name}.csv", "".join(f"{line}\n" for line in lines))


def statuses(batch):
    return [(item.name, item.status) for item in batch.items]


def run(dock, name="job", **options):
    return statuses(dock.workspace().batches.run(name, **options))


def names(dock, folder="inbox"):
    return sorted(path.name for path in (dock.root / folder).glob("*"))


def ids(dock, table="t"):
    return [row[0] for row in dock.rows(table)]
