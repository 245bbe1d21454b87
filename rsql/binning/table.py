"""Finds the bins that a prepared table still lacks, and notes in each column's role how it was cut.

The decision comes first, since the conditions' bins may depend on its classes. It has nothing to be cut by but its own
values, so where the method asked for needs a decision, it is cut by frequency.
"""

from collections.abc import Sequence
from dataclasses import replace

from rsql.prepare.options import Preparation
from rsql.prepare.roles import ANY_THRESHOLD, Role
from rsql.prepare.table import Prepared
from rsql.sources.column import Column
from rsql.values.wording import plural


def with_found_bins(prepared: Prepared, options: Preparation) -> Prepared:
    asked = prepared.rows.source.named(options.bin)
    decisions = [a.column for a in prepared.decisions if a.column in asked and not a.bins]
    unsupervised = options.binning if options.binning in ("width", "kmeans") else "frequency"
    prepared = _binned(prepared, decisions, unsupervised, options.bins)
    to_bin = {role.name for role in prepared.roles if role.role == "binned"}
    conditions = [a.column for a in prepared.conditions if a.name in to_bin and not a.bins]
    if options.bins_conditions:
        return _with_bin_reasons(_binned(prepared, conditions, options.binning, options.bins))
    left = {column.name: Role(column.name, "condition", ANY_THRESHOLD) for column in conditions}
    return _with_bin_reasons(replace(prepared, roles=tuple(left.get(role.name, role) for role in prepared.roles)))


def _binned(prepared: Prepared, columns: Sequence[Column], method: str, bins: int | None) -> Prepared:
    if not columns:
        return prepared
    from rsql.binning.methods import find_bins  # numpy is slow to import

    return prepared.with_bins(find_bins(prepared, columns, method, bins))


def _with_bin_reasons(prepared: Prepared) -> Prepared:
    bins = {a.name: a.bins for a in (*prepared.conditions, *prepared.decisions) if a.bins}

    def explained(role: Role) -> Role:
        if role.name not in bins:
            return role
        found = bins[role.name]
        count = plural(len(found.cuts) + 1, "bin")
        how = "at the given cuts" if found.method == "given" else f"by {found.method}"
        return role._replace(reason=f"{role.reason}: {count} {how}{', from a grid' if found.gridded else ''}")

    return replace(prepared, roles=tuple(map(explained, prepared.roles)))
