"""Every tool beside its peer, through each interface and at three sizes."""
