import sys

from hedgerow_cli import main

sys.exit(main())
