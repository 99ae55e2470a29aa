//! The columns of an ICD as a table: what each holds, and what people call it.

/// What a column describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Sut,
    Bus,
    Link,
    Message,
    Param,
}

/// How its cells are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A segment of a path.
    Name,
    Text,
    /// One of some fixed words.
    Word,
    Whole,
    Number,
    Flag,
    Duration,
    Label,
    Sdi,
    /// The offset of a byte.
    Byte,
    /// One bit or a run of them, or how many there are.
    Bits,
    /// What it means depends on the rest of its row.
    Other,
}

macro_rules! columns {
    ($($column:ident $name:literal $level:ident $kind:ident $synonyms:literal;)*) => {
        /// A column, in the order of an exported table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum Column { $($column),* }

        impl Column {
            pub const ALL: &[Self] = &[$(Self::$column),*];

            /// Its name in a mapping, which is the ICD's key where there is one.
            pub fn name(self) -> &'static str {
                match self { $(Self::$column => $name),* }
            }

            /// On AFDX. ARINC 429 has no links, and its words are messages.
            pub fn level(self) -> Level {
                match self { $(Self::$column => Level::$level),* }
            }

            pub fn kind(self) -> Kind {
                match self { $(Self::$column => Kind::$kind),* }
            }

            /// Other headings for it, in lower case and without their spaces.
            pub fn synonyms(self) -> impl Iterator<Item = &'static str> {
                (match self { $(Self::$column => $synonyms),* }).split_whitespace()
            }
        }
    };
}

columns! {
    Sut "sut" Sut Name "sutname systemundertest";
    Bus "bus" Bus Name "busname busid channel channelname";
    BusType "bus_type" Bus Word "protocol";
    Speed "speed" Bus Word "busspeed channelspeed bitrate baudrate baud linkspeed";
    MacConstant "mac_constant" Bus Text "";
    Direction "direction" Link Word "dir txrx rxtx inout io inputoutput";
    Vl "vl" Link Whole "vlid vlnumber vlno virtuallink virtuallinkid";
    Bag "bag" Link Duration "bandwidthallocationgap vlbag";
    Lmax "lmax" Link Whole "maxframelength maxframesize mfs";
    Networks "networks" Link Word "network net networkselect";
    Equipment "equipment" Link Whole "userid userdefinedid";
    SkewMax "skew_max" Link Duration "maxskew";
    MaxJitter "max_jitter" Link Duration "jitter jittermax";
    Integrity "integrity" Link Flag "integritycheck integritychecking";
    Redundancy "redundancy" Link Flag "redundancymanagement";
    Message "message" Message Name "messagename msg msgname labelname wordname";
    Port "port" Message Word "porttype portkind portcharacteristic";
    SourcePort "source_port" Message Whole "srcport udpsource udpsrc udpsourceport udpsrcport sourceudp sourceudpport srcudp";
    DestinationPort "destination_port" Message Whole
        "dstport destport udpdestination udpdst udpdest udpdestinationport udpdstport udpdestport destinationudp
         destinationudpport dstudp destudp";
    Size "size" Message Whole "messagesize msgsize messagelength msglength payloadsize payloadlength maxmessagesize";
    Label "label" Param Label "lbl labelnumber labelno labelid arinclabel codeno";
    Sdi "sdi" Param Sdi "sourcedestinationidentifier";
    Ssm "ssm" Param Word "ssmtype";
    Layout "layout" Param Word "";
    Period "period" Message Duration
        "rate refresh refreshrate refreshperiod refreshtime updaterate updateperiod transmitrate transmissionrate txrate
         txperiod transmitinterval transmissioninterval txinterval interval frequency freq cycletime samplingrate";
    Timeout "timeout" Message Duration "";
    MinInterval "min_interval" Message Duration "minrate minperiod mintransmitinterval mintransitinterval mintxinterval";
    MaxInterval "max_interval" Message Duration "maxrate maxperiod maxtransmitinterval maxtransitinterval maxtxinterval";
    Depth "depth" Message Whole "queuedepth";
    Reply "reply" Message Name "";
    Partition "partition" Message Whole "partitionid";
    SubVl "sub_vl" Message Whole "subvlid";
    SourceIp "source_ip" Message Text "srcip ipsource ipsrc";
    DestinationIp "destination_ip" Message Text "dstip destip ipdestination ipdst ipdest";
    Param "parameter" Param Name "name param parametername paramname signal signalname field fieldname dataname mnemonic";
    Type "type" Param Word "datatype parametertype paramtype signaltype encoding coding format dataformat";
    Byte "byte" Param Byte "byteoffset offsetbytes offsetbyte startbyte byteposition bytepos bytenumber byteno";
    Bits "bits" Param Bits "bitrange bitfield databits bitpositions";
    WordBits "word_bits" Param Bits "";
    LowBit "low_bit" Param Bits
        "bit lsb lsbbit lsbposition lsbpos bitslsb startbit firstbit frombit bitposition bitpos bitnumber bitno bitoffset
         offsetbits bitstart";
    HighBit "high_bit" Param Bits "msb msbbit msbposition msbpos bitsmsb endbit lastbit stopbit tobit bitend";
    BitCount "bit_count" Param Bits
        "numberofbits numbits nbits nbbits noofbits bitlength lengthbits sizebits bitsize bitwidth widthbits";
    Significant "significant" Param Bits "significantbits sigbits significantdigits sigdigits";
    Length "length" Param Bits "len width";
    Variable "variable" Param Flag "";
    StatusByte "status_byte" Param Byte "statusoffset statusbyteoffset fsbyte fsoffset functionalstatusoffset";
    Signed "signed" Param Flag "sign";
    SignBit "sign_bit" Param Bits "signposition signpos signbitposition";
    ByteOrder "byte_order" Param Word "endian endianness endianess";
    Digits "digits" Param Other "";
    Resolution "resolution" Param Number
        "res scale scalefactor scaling factor lsbvalue lsbweight lsbresolution resolutionlsb weight gain";
    Minutes "minutes" Param Number "";
    Offset "offset" Param Number "bias valueoffset";
    Unit "unit" Param Text "units engunit engunits engineeringunit engineeringunits uom";
    Range "range" Param Other "valuerange operationalrange rangescale";
    Min "min" Param Number "minvalue rangemin lowerlimit";
    Max "max" Param Number "maxvalue rangemax upperlimit";
    Wrap "wrap" Param Flag "";
    Default "default" Param Other "defaultvalue initial initialvalue init initvalue";
    Values "values" Param Other "enum enums enumeration enumvalues states valuetable";
    Auto "auto" Param Text "";
    CounterStart "counter_start" Param Whole "";
    CounterStep "counter_step" Param Whole "";
    CounterWrap "counter_wrap" Param Whole "";
    CrcOver "crc_over" Param Other "";
    FineLabel "fine_label" Param Label "";
    FineSdi "fine_sdi" Param Sdi "";
    FineByte "fine_byte" Param Byte "";
    FineBits "fine_bits" Param Bits "";
    Negatives "negatives" Param Word "";
    Description "description" Param Text "desc parameterdescription signaldescription definition";
}

impl Column {
    /// Its heading in an exported table, which leaves nothing to be asked.
    pub fn heading(self) -> String {
        let remark = match self {
            Self::Label | Self::FineLabel => " (octal)",
            Self::Bits => " (from 0, in container)",
            Self::WordBits => " (from 1, with sign)",
            Self::FineBits => " (from 1)",
            Self::Byte | Self::StatusByte | Self::FineByte => " (from 0)",
            _ => "",
        };
        self.name().replace('_', " ") + remark
    }
}
