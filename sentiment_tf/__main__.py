import sys

from sentiment_tf.cli.main import main

sys.exit(main())
