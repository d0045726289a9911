"""The kinds of section. Each is the settings of its items, and how one of those runs."""

from etl_core.workflows.kinds.actions import Action
from etl_core.workflows.kinds.data_quality import DataQuality
from etl_core.workflows.kinds.etl import Etl
from etl_core.workflows.kinds.exports import Export
from etl_core.workflows.kinds.load import Load
from etl_core.workflows.kinds.logs import Logs
from etl_core.workflows.kinds.notify import Notify
from etl_core.workflows.kinds.requires import Requires
from etl_core.workflows.kinds.scripts import Scripts
from etl_core.workflows.settings import Item

KINDS: dict[str, type[Item]] = {
    "ETL": Etl,
    "LOAD": Load,
    "SCRIPTS": Scripts,
    "DATA_QUALITY": DataQuality,
    "EXPORTS": Export,
    "ACTIONS": Action,
    "LOGS": Logs,
    "NOTIFY": Notify,
    "REQUIRES": Requires,
}
