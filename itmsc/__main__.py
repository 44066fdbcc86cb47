from itmsc.cli import main

raise SystemExit(main())
