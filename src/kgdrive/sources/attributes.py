"""What kgdrive knows about SMART attributes: which ones count errors, what they are called, and how they behave.

Each attribute goes by its name in the graph, so SMART attribute 5 is `smart5`. The general packages (`graph`, `rgcn`,
`tabular`, `evaluation`) never import this module. They are given these lists as arguments.
"""

REALLOCATED, UNCORRECTED, TIMEOUTS, PENDING, OFFLINE_BAD = "smart5", "smart187", "smart188", "smart197", "smart198"
POWER_ON_HOURS, TEMPERATURE, CABLE_ERRORS = "smart9", "smart194", "smart199"
SPIN_RETRIES, HELIUM, END_TO_END = "smart10", "smart22", "smart184"

# Backblaze's five signs of failure. Saved models depend on this order.
ERROR_COUNTERS = (REALLOCATED, UNCORRECTED, TIMEOUTS, PENDING, OFFLINE_BAD)
# The four that mean damage to the disk's surface. Timeouts come in bursts that hit a whole machine at once.
DAMAGE_COUNTERS = (REALLOCATED, UNCORRECTED, PENDING, OFFLINE_BAD)
# Hours, starts, head loads and bytes. They rise with age on every drive, healthy or not.
USAGE_COUNTERS = frozenset(f"smart{number}" for number in (4, 7, 9, 12, 192, 193, 222, 225, 240, 241, 242))
# The nine attributes that Chhetri et al. use.
PAPER_ATTRIBUTES = tuple(f"smart{number}" for number in (5, 10, 187, 188, 189, 190, 197, 198, 199))

NAMES = {
    "smart1": "read error rate",
    "smart4": "starts and stops",
    REALLOCATED: "reallocated sectors",
    "smart7": "seek error rate",
    POWER_ON_HOURS: "power-on hours",
    SPIN_RETRIES: "spin retries",
    "smart12": "power cycles",
    HELIUM: "helium level",
    END_TO_END: "end-to-end errors",
    UNCORRECTED: "uncorrected reads",
    TIMEOUTS: "command timeouts",
    "smart189": "high-fly writes",
    "smart190": "airflow temperature",
    "smart193": "head load cycles",
    TEMPERATURE: "temperature",
    "smart196": "reallocation events",
    PENDING: "pending sectors",
    OFFLINE_BAD: "offline bad sectors",
    CABLE_ERRORS: "cable errors",
}
# For the headings of narrow columns.
SHORT_NAMES = dict(zip(ERROR_COUNTERS, ("reallocated", "uncorrected", "timeouts", "pending", "offline"), strict=True))
