"""Line drawings on a 16 by 16 grid, as SVG paths."""

_RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z"
_OCTAGON = "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4z"
_POWER = "M8 1.5V8M4.5 3.8a5.5 5.5 0 1 0 7 0"

PATHS = {
    "now": "M1.5 8h3l2-5 3 10 2-5h3",
    "trips": "M9 1.5 3 9h4.5L7 14.5 13 7H8.5z",
    "holds": f"{_RING}M6.4 5.5v5M9.6 5.5v5",
    "kills": _POWER,
    "agents": "M3 5.5h10v8H3zM8 5.5v-3M6 9v1M10 9v1M1 8.5v2M15 8.5v2",
    "runs": "M4.5 2.5v11l9-5.5z",
    "spend": "M3 13.5v-5M8 13.5v-11M13 13.5v-8",
    "handoffs": "M2 5h11M10.5 2.5 13 5l-2.5 2.5M14 11H3M5.5 8.5 3 11l2.5 2.5",
    "policy": "M8 1.5 2.5 3.5V8c0 3 2.2 5.3 5.5 6.5 3.3-1.2 5.5-3.5 5.5-6.5V3.5z",
    "tuning": "M2 4.5h12M2 11.5h12M10.5 2v5M5.5 9v5",
    "readiness": "M2.5 2.5h11v11h-11zM5.5 8.2l1.8 1.8 3.2-4",
    "audit": "M3.5 1.5h9v13h-9zM6 5h4M6 8h4M6 11h2",
    "upstreams": "M5.5 1.5V5M10.5 1.5V5M3.5 5h9v2.5a4.5 4.5 0 0 1-9 0zM8 12v2.5",
    "settings": "M8 1.5l5.6 3.25v6.5L8 14.5l-5.6-3.25v-6.5zM8 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
    "more": "M2.5 4h11M2.5 8h11M2.5 12h11",
    "person": "M8 2a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM2.5 14c.7-2.3 2.7-3.5 5.5-3.5s4.8 1.2 5.5 3.5",
    "code": "M5.5 4 1.5 8l4 4M10.5 4l4 4-4 4",
    "power": _POWER,
    "chevron": "M4 6l4 4 4-4",
    # The shapes of states, by tone.
    "good": f"{_RING}M5.3 8.2l1.9 1.9 3.5-4",
    "bad": f"{_OCTAGON}M5.2 8h5.6",
    "warn": "M8 2 1.5 13.5h13zM8 6.5v3M8 11.4v.1",
    "info": f"{_RING}M8 4.8V8l2.2 1.5",
    "quiet": f"{_RING}M5.5 8h5",
    "killed": f"{_OCTAGON}M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4",
}
