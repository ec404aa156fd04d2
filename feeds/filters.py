"""The settings of the universe. They stand apart from `universe`, which loads numpy, so that `--help` is instant."""

from dataclasses import dataclass

from switchnet.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Universe(Options):
    """Which stocks may be scored and traded on a day."""

    min_price: float = option(5.0, float, "Traded price that a stock must exceed.", low=0)
    min_cap: float = option(1e9, float, "Market cap that a stock must exceed, where the data has caps.", low=0)
    min_volume: float = option(1e6, float, "Least median daily dollar volume, where the data has no caps.", low=0)
    max_names: int = option(2000, int, "Keep this many of the largest or, without caps, most liquid stocks.", low=2)
