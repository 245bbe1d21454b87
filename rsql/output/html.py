"""Documents as HTML."""

from collections.abc import Sequence

from rsql.output.document import Block


def page(title: str, blocks: Sequence[Block]) -> str:
    raise NotImplementedError


def fragment(blocks: Sequence[Block]) -> str:
    raise NotImplementedError
