from pipeline.io.locations import sha256_of

__all__ = ["sha256_of"]
