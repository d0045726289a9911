"""The kinds of section. Each is the settings of its items, and how one of those runs."""

from etl_core.automation.workflows.kinds.actions import Action
from etl_core.automation.workflows.kinds.data_quality import DataQuality
from etl_core.automation.workflows.kinds.etl import Etl
from etl_core.automation.workflows.kinds.exports import Export
from etl_core.automation.workflows.kinds.load import Load
from etl_core.automation.workflows.kinds.logs import Logs
from etl_core.automation.workflows.kinds.notify import Notify
from etl_core.automation.workflows.kinds.requires import Requires
from etl_core.automation.workflows.kinds.scripts import Scripts
from etl_core.automation.workflows.settings import Item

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
