"""Real photos with their labels, as a dataset.

`importing` runs the steps: `files` finds and checks the photos; `by_folder` or `by_table` labels them, the latter
`by_name` or `by_time`; `groups` decides what the split keeps together; and `claims` says what the test can show.
"""
