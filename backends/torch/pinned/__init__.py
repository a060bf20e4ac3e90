"""The ops of the three backends that are pinned to one attention kernel each."""
