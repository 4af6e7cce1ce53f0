"""The one trainer, its checkpoints, the export and the losses that recipes share."""
