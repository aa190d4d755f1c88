"""The model services. Each has one module, and its SDK is imported only when it is chosen."""

import importlib

from parsimony.core.errors import MissingPrerequisiteError
from parsimony.review.providers.base import Model
from parsimony.review.settings import Settings


def connect(settings: Settings) -> Model:
    try:
        module = importlib.import_module(f"{__name__}.{settings.provider}_api")
    except ImportError as error:
        raise MissingPrerequisiteError(
            f"the {settings.provider} SDK is not installed. Install the `review` extra: run "
            "`pip install '.[review]'` in Parsimony's source folder."
        ) from error
    model: Model = module.Client(settings)
    return model
