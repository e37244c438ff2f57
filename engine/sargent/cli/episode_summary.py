"""Episodes as `cluster` and `apply` print them."""

from typing import Any

from sargent.cli import console
from sargent.formatting import format_count
lazy from sargent.analysis.episodes import Episode

_MAX_DISPLAYED_EPISODES = 10


def build_episode_records(episodes: list[Episode]) -> list[dict[str, Any]]:
    """Return the value of the JSON key `episodes`."""
    return [
        {
            "start": episode.start_row + 1,
            "end": episode.end_row + 1,
            "start_time": episode.start_text,
            "end_time": episode.end_text,
            "rows": episode.flagged_count,
            "peak_score": episode.peak_score,
            "columns": list(episode.columns),
        }
        for episode in episodes
    ]


def print_episodes(episodes: list[Episode]) -> None:
    """Print the longest `episodes`, in order."""
    longest = sorted(episodes, key=lambda episode: -episode.flagged_count)[:_MAX_DISPLAYED_EPISODES]
    ending = f". The longest {len(longest)}:" if len(longest) < len(episodes) else ":" if episodes else "."
    console.print_line(format_count(len(episodes), "episode") + ending)
    for episode in sorted(longest, key=lambda episode: episode.start_row):
        console.print_line(f"  {episode.summary}")
