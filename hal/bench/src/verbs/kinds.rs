//! The kinds of fault that `inject` takes, by level.

/// A kind's name, what follows it, an example of that, and what it does.
type Kind = (&'static str, &'static str, &'static str, &'static str);

pub(super) const HEADINGS: &[(&str, &[Kind])] = &[
    (
        "On a parameter",
        &[
            ("force", "PARAM=VALUE", "N1=95", "It has this value"),
            ("force-raw", "PARAM=N", "QNH=0x1FFFF", "Its field has these bits"),
            ("bias", "PARAM=X", "ALTITUDE=200", "This is added"),
            ("drift", "PARAM=X", "ALTITUDE=-10", "This much more is added each second"),
            ("gain", "PARAM=X", "N1=1.1", "It is multiplied"),
            ("noise", "PARAM=X", "N1=0.5", "Up to this much is added or taken away"),
            ("flip", "PARAM=BIT", "EGT=0", "This bit of its field is inverted"),
        ],
    ),
    (
        "On a parameter, message, link, bus or SUT",
        &[
            ("freeze", "TARGET", "ENGINE", "It stays as last sent"),
            ("status", "TARGET=STATUS", "ALT=ncd", "It has this status"),
        ],
    ),
    (
        "On a message, link, bus or SUT",
        &[
            ("stop", "TARGET", "AFDX1", "The sender falls silent"),
            ("drop", "TARGET", "FIRE", "Messages are lost, and their numbers used up"),
            ("delay", "TARGET=D", "FIRE=20ms", "They leave later"),
            ("jitter", "TARGET=D", "ALT=5ms", "They leave up to this much later"),
            ("duplicate", "TARGET", "FIRE", "They leave twice"),
            ("reorder", "TARGET", "FIRE", "Each changes places with the next"),
            ("corrupt", "TARGET", "ENGINE", "One bit is inverted, after parity and CRCs"),
            ("period", "TARGET=D", "FIRE=64ms", "They have this period"),
            ("spurious", "TARGET", "FIRE", "Extra ones come between them"),
            ("babble", "TARGET[=RATE]", "FIRE=5000", "A flood: so many a second, the line rate, or max"),
        ],
    ),
    (
        "On AFDX",
        &[
            ("sn-jump", "TARGET=N", "FIRE=5", "Sequence numbers are this far ahead"),
            ("sn-stuck", "TARGET", "FIRE", "The last sequence number is repeated"),
            ("sn-reset", "TARGET", "FIRE", "Numbering starts again at 0"),
            ("skew", "TARGET=D", "FIRE=6ms", "B is later than A; negative for earlier"),
            ("bag", "TARGET=D", "FIRE=1ms", "Frames are this far apart, whatever the BAG"),
            ("length", "TARGET=N", "FIRE=200", "Frames have this length, with the FCS"),
            ("swap-networks", "TARGET", "FIRE", "Each copy leaves by the other port"),
            ("diverge", "TARGET", "FIRE", "B's payload differs from A's"),
            ("header", "TARGET=FIELD:VALUE", "FIRE=ttl:64", "A header field has this value"),
            ("ip-checksum", "TARGET", "FIRE", "The IP checksum is wrong"),
            ("fragment", "TARGET=DEED:N", "MAINTENANCE=drop:2", "The Nth fragment: drop, repeat or swap"),
            ("fcs", "TARGET", "FIRE", "The FCS is wrong"),
        ],
    ),
    (
        "On ARINC 429",
        &[
            ("parity", "TARGET", "ALT", "Words have even parity"),
            ("label", "TARGET=OCTAL", "ALT=207", "They have this label"),
            ("sdi", "TARGET=N", "ALT=2", "They have this SDI"),
            ("bits", "TARGET=N", "ALT=31", "They have this length, up to 64"),
            ("gap", "TARGET=BITS", "ALT=3", "They come this many bit times after another"),
            ("rate", "TARGET=BPS", "ALT=low", "They have this speed: high, low or bit/s"),
            ("coding", "TARGET=BIT", "ALT=20", "This bit does not return to null"),
            ("missing-pulse", "TARGET=BIT", "ALT=20", "This bit has no pulse"),
            ("swap-legs", "TARGET", "ADC1", "Wires A and B are crossed"),
            ("stuck", "TARGET=LEVEL", "ADC1=high", "The line is high, or low, in place of each word"),
        ],
    ),
    (
        "On a socket bus, with --header and --length too",
        &[
            ("disconnect", "BUS", "LINK", "The connection is closed, and none is made"),
            ("stall", "BUS", "LINK", "It stays open, and the bench neither sends nor reads"),
        ],
    ),
    (
        "On a bus type of your own",
        &[("custom", "TARGET=KIND[:ARGUMENT]", "J1=open-circuit:2", "A fault that its type provides")],
    ),
];
