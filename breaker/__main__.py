from breaker.cli import main

raise SystemExit(main())
