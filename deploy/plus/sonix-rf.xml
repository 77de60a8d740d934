<!--
  PlusServer's configuration for Intima; docs/scanner.md has the steps around it.
  Written from the Plus Toolkit's source. It has not been run on a scanner.
-->
<PlusConfiguration version="2.3">
  <DataCollection StartupDelaySec="1.0">
    <DeviceSet Name="Intima: Sonix RF" Description="Ultrasonix RF frames for intima sonix" />
    <!-- IP is the scanner's. ImageGeometryOutputEnabled adds DepthMm to each frame. -->
    <Device Id="Sonix" Type="SonixVideo" IP="127.0.0.1" AcquisitionRate="-1"
            AutoClipEnabled="FALSE" ImageGeometryOutputEnabled="TRUE">
      <DataSources>
        <!-- The port's name alone selects RF. FM: a row is a line, shallow to deep. -->
        <DataSource Type="Video" Id="Rf" PortName="Rf" PortUsImageOrientation="FM" />
      </DataSources>
      <OutputChannels>
        <OutputChannel Id="RfStream" VideoDataSourceId="Rf" />
      </OutputChannels>
    </Device>
  </DataCollection>

  <!-- Plus sends an image only if it has a transform for it. Intima ignores the values. -->
  <CoordinateDefinitions>
    <Transform From="Image" To="Reference" Matrix="1 0 0 0  0 1 0 0  0 0 1 0  0 0 0 1" />
  </CoordinateDefinitions>

  <!-- With the stock MaxNumberOfIgtlMessagesToSend of 1, any delay would cost frames. -->
  <PlusOpenIGTLinkServer ListeningPort="18944" OutputChannelId="RfStream"
                         MaxNumberOfIgtlMessagesToSend="10" MaxTimeSpentWithProcessingMs="50">
    <DefaultClientInfo>
      <!-- STRING first, so that no frame has to wait for the depth that it is checked against. -->
      <MessageTypes>
        <Message Type="STRING" />
        <Message Type="IMAGE" />
      </MessageTypes>
      <StringNames>
        <String Name="DepthMm" />
      </StringNames>
      <ImageNames>
        <Image Name="Image" EmbeddedTransformToFrame="Reference" />
      </ImageNames>
    </DefaultClientInfo>
  </PlusOpenIGTLinkServer>
</PlusConfiguration>
