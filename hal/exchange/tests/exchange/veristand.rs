//! NI VeriStand's parameter files, by the vendor's description of them.

use crate::*;

fn param(encoding: &str, start: u32, count: u32, rest: &str) -> String {
    format!(
        "<parameter><encoding>{encoding}</encoding><startBit>{start}</startBit><numberOfBits>{count}</numberOfBits>{rest}</parameter>\n"
    )
}

#[test]
fn channels_labels_and_parameters() {
    let xml = format!(
        "<?xml version='1.0'?>\n<parameters><channel><hardwareChannel>16</hardwareChannel><direction>outgoing</direction>
        <speed>low</speed><label><labelDecimal>28</labelDecimal><sdi>10</sdi><period>100000</period>{}{}</label>
        <label><labelOctal>7</labelOctal><transferType>1</transferType><period>5</period>{}{}</label></channel>
        <channel><hardwareChannel>0</hardwareChannel><direction>incoming</direction>
        <label><labelOctal>1</labelOctal><createSDIChannel>true</createSDIChannel>{}</label>
        <label><labelOctal>1</labelOctal><sdi>00</sdi></label><label><labelOctal>1</labelOctal><sdi>11</sdi></label></channel></parameters>",
        param("BCD", 18, 11, "<signed>True</signed><name>A</name><defaultValue>-12</defaultValue>"),
        param("BCD", 10, 8, "<name>B</name><scale>0.5</scale><offset>2</offset><unit>V</unit><defaultValue>0</defaultValue>"),
        param("Discrete", 10, 2, "<name>C</name><name>D</name><defaultValue>0</defaultValue><defaultValue>1</defaultValue>"),
        param("BNR", 29, 2, "<name>SSM</name>"),
        param("BNR", 12, 8, "<signed>true</signed><name>E &amp; F</name>"),
    );
    let any = "param.'E & F' = { type = 'bnr', bits = [13, 20] }";
    let expected = format!(
        "[bus.CH16]\ntype = 'arinc429'\ndirection = 'to-sut'\nspeed = 'low'
        [bus.CH16.message.L034_2]\nlabel = '034'\nsdi = 2\nperiod = '100ms'
        param.A = {{ type = 'bcd', bits = [19, 29], signed = true, default = -12 }}
        param.B = {{ type = 'bcd', bits = [11, 18], resolution = 0.5, offset = 2, unit = 'V' }}
        [bus.CH16.message.L007]\nlabel = '7'\nparam = {{ C = {{ type = 'bool', bit = 11 }}, D = {{ type = 'bool', bit = 12, default = true }} }}
        [bus.CH0]\ntype = 'arinc429'\ndirection = 'from-sut'\nspeed = 'high'
        message.L001_0 = {{ label = '1', sdi = 0 }}\nmessage.L001_3 = {{ label = '1', sdi = 3 }}
        message.L001_1 = {{ label = '1', sdi = 1, {any} }}\nmessage.L001_2 = {{ label = '1', sdi = 2, {any} }}"
    );
    has(
        &imports_as(&xml, "", &expected),
        &["line 7: not imported", "`SSM`", "<createSDIChannel>", "no <speed>", "label 001 for all"],
    );
    is_refused(xml.replace(">12<", ">twelve<"), "", "line 10: `twelve` is not a whole number");
    is_refused(xml.replace("<direction>incoming</direction>", ""), "", "--direction 'CH0=to-sut'");
    is_refused(xml.replace("</sdi>", ""), "", "line 5: this is not well-formed XML");
    is_refused("<a>".repeat(100_000), "", "nested too deep");
    is_refused("<html/>", "", "starts with `html` cannot be imported");
}

#[test]
fn ports_sessions_and_parameters() {
    let xml = format!(
        "<Board PortSpeed='FDX_10MBIT' PortConfig='FDX_REDUNDANT'><Port PortId='1'><TxGenericSession/>
        <TxUdpSession VlId='60' Bag='8' DomainID='2' SideID='3' LocationID='4' MaxFrameLength='200' NetSelect='FDX_TX_FRAME_ONLY_B'>
        <TxCommPort PayloadID='OUT' PartitionID='5' SubVlId='2' UdpSrcPort='24' UdpDstPort='23' UdpSamplingRate='64' UdpMaxMessageSize='32'>{}{}{}{}
        </TxCommPort></TxUdpSession><RxUdpSession VlId='61' Bag='0' MaxSkew='900'>
        <RxCommPort PayloadID='IN' PortType='FDX_UDP_QUEUING' UdpDstPort='7' UdpMaxMessageSize='2000'/></RxUdpSession></Port></Board>",
        param("BNR", 16, 16, "<name>A</name><scale>0.1</scale><defaultValue>2.5</defaultValue>"),
        param("Float_64", 64, 64, "<name>B</name><signed>false</signed>"),
        param("Opaque", 128, 24, "<name>C</name><scale>1</scale><offset>0</offset><defaultValue>0</defaultValue>"),
        param("Discrete", 200, 1, "<name>D</name>"),
    );
    let expected = "[bus.PORT1]\ntype = 'afdx'\nspeed = '10M'
        vl.60 = { direction = 'to-sut', bag = '8ms', lmax = 200, networks = 'B', equipment = 0x0264 }
        vl.61 = { direction = 'from-sut', skew_max = '900us' }
        message.IN = { vl = 61, port = 'queuing', udp = [0, 7], size = 2000, partition = 0 }
        [bus.PORT1.message.OUT]\nvl = 60\nport = 'sampling'\nudp = [24, 23]\nsize = 32\nperiod = '64ms'\npartition = 5\nsub_vl = 1
        param.A = { type = 'u16', byte = 2, resolution = 0.1, default = 2.5 }
        param.B = { type = 'f64', byte = 8 }\nparam.C = { type = 'opaque', byte = 16, length = 3 }";
    has(&imports_as(xml, "", expected), &["<TxGenericSession>", "line 6: not imported", "`D`", "big-endian"]);
}
