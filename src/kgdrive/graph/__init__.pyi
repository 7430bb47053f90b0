from .hetero import from_tables as from_tables
from .spec import GraphSpec as GraphSpec
from .store import from_store as from_store
from .task import Task as Task
from .times import ALWAYS as ALWAYS
