"""`Recipe`: a table with all that it takes to encode it, under one schema or another."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from bnscore.core.choices import CutMethod, Missing, WeightType
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import option
from bnscore.core.provenance import record
from bnscore.data.encoded import Encoded
from bnscore.data.encoding import column_warnings
from bnscore.data.encoding.encode_frame import encode_frame, rows_in_use
from bnscore.data.encoding.find_cuts import cut_table, find_cuts
from bnscore.data.encoding.lagging import Layout
from bnscore.data.encoding.logged_columns import with_logs
from bnscore.data.encoding.ordered_columns import with_orders
from bnscore.data.encoding.recutting import Cutting
from bnscore.data.experiments import with_targets_filled
from bnscore.data.weights import weighted_as
from bnscore.schema.schema import LEFT_OUT, Role, Schema
from bnscore.tables.sourced_frame import SourcedFrame


class Recipe(NamedTuple):
    table: SourcedFrame
    missing: Missing
    lags: int
    bins: int
    cut_method: CutMethod
    weight_type: WeightType | None
    has_open_lags: bool  # whether the user has left their number to us

    def encode(self, schema: Schema) -> tuple[Encoded, Cutting]:
        table = self.table
        if self.weight_type and not schema.the(Role.WEIGHTS):
            raise BnscoreError(f"{option('weight_type')} needs a column of {option('weights')}.")
        if left_out := schema.named(*LEFT_OUT):
            table = table.select(drop=left_out, is_recorded=False)
        table = with_targets_filled(table, schema.the(Role.INTERVENTIONS))
        layout = Layout.of(schema, self.lags)
        if not layout.ties_rows:
            return self._encode_variables(table, schema)
        table, timeline = layout.split_off(table, schema.the(Role.WEIGHTS), self.missing)
        encoded, cutting = self._encode_variables(table, schema)
        heeds_time = self.lags != 0 or self.has_open_lags
        encoded = replace(encoded, is_auto=table.is_auto, has_chosen_lags=self.has_open_lags)
        encoded, sources = layout.applied(encoded, timeline, table.source, heeds_time=heeds_time)
        record({name: value or None for name, value in layout._asdict().items()})
        return encoded, cutting.lagged(sources)

    def _encode_variables(self, table: SourcedFrame, schema: Schema) -> tuple[Encoded, Cutting]:
        weights = schema.the(Role.WEIGHTS)
        cutting = Cutting({}, self.bins, self.cut_method)
        to_cut = schema.where(lambda reading: reading.is_cut)
        # A state that only dropped rows hold needs no place in an order, and sways no cut.
        if to_cut or schema.named(Role.ORDERED):
            table = rows_in_use(table, weights, self.missing)
        if to_cut:
            cutting.numbers.update({name: table.numbers_as_written(name) for name in to_cut})
            cuts = find_cuts(table, to_cut, bins=self.bins, method=self.cut_method, weights=weights)
            table = cut_table(table, cuts)
        encoded = encode_frame(with_orders(table, schema), schema, self.missing)
        if weights is not None:
            is_auto = table.is_auto and not schema.columns[weights].is_guessed
            encoded = weighted_as(encoded, weights, self.weight_type, is_auto=is_auto)
            record({"weight_type": "survey" if encoded.survey_weights else self.weight_type})
        encoded = with_logs(encoded, schema, table.source)
        column_warnings.warn_of_columns(encoded, table.source, is_auto=table.is_auto)
        return encoded, cutting
