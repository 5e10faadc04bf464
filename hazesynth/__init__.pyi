from .errors import DatasetError as DatasetError
from .errors import HazesynthError as HazesynthError
from .errors import InputError as InputError
from .errors import OutputError as OutputError
from .images import read_image as read_image
