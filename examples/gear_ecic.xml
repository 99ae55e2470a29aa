<?xml version="1.0" encoding="UTF-8"?>
<!-- The ECIC of a simulated landing gear unit. gear_signals.toml makes a bus of it. -->
<ED247ComponentInstanceConfiguration Name="GEAR" StandardRevision="A" Identifier="2">
  <Channels>
    <MultiChannel Name="signals">
      <FrameFormat StandardRevision="A"/>
      <ComInterface>
        <UDP_Sockets>
          <UDP_Socket Direction="In" DstIP="127.0.0.1" DstPort="24700"/>
          <UDP_Socket Direction="Out" DstIP="127.0.0.1" DstPort="24701"/>
        </UDP_Sockets>
      </ComInterface>
      <Streams>
        <ANA_Stream Name="PROBES" UID="1" Direction="In" SampleMaxSizeBytes="4">
          <Signals>
            <Signal Name="SUPPLY" ByteOffset="0" ElectricalUnit="V"/>
          </Signals>
        </ANA_Stream>
        <DIS_Stream Name="LAMPS" UID="2" Direction="Out" SampleMaxSizeBytes="1">
          <Signals SamplingPeriodUs="50000">
            <Signal Name="LOW_VOLTAGE" ByteOffset="0"/>
          </Signals>
        </DIS_Stream>
      </Streams>
    </MultiChannel>
  </Channels>
</ED247ComponentInstanceConfiguration>
