"""`read_network` and `write_network`."""

from __future__ import annotations

from bnscore.core import files
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike
from bnscore.core.provenance import with_provenance
from bnscore.formats.graph_files import dag_of, read_record, write_record
from bnscore.formats.graph_record import GraphRecord
from bnscore.inference.network import Network


@with_provenance
def read_network(path: PathLike, *, format: str | None = None) -> Network:
    """Read a fitted network from our JSON or pgmpy's, BIF, XMLBIF, XDSL, NET or DSC."""
    return network_of(read_record(path, format), files.describe(path))


def write_network(network: Network, path: PathLike, *, format: str | None = None) -> None:
    """Write a fitted network as JSON, BIF, XMLBIF, XDSL or NET, by the ending or `format`."""
    if not isinstance(network, Network):
        raise BnscoreError(
            f"write_network takes a Network, not a {type(network).__name__}. Make one with "
            "fit_network, or use write_graph."
        )
    write_record(GraphRecord.of_network(network), path, format)


def network_of(record: GraphRecord, source: str) -> Network:
    if record.why_no_tables:
        raise BnscoreError(f"{source}: only its graph can be read, since {record.why_no_tables}.")
    if not record.is_fitted:
        raise BnscoreError(
            f"{source} holds a graph without tables. Fit them with fit_network (--data FILE)."
        )
    graph = dag_of(record, source)
    return Network(
        graph,
        record.distributions,
        record.cuts,
        record.ranges,
        record.observed_shares,
        record.missing_codes,
    )
