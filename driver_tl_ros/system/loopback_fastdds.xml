<?xml version="1.0" encoding="UTF-8"?>
<!-- For a replay: UDP on the loopback interface alone, without multicast. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <receiveBufferSize>4194304</receiveBufferSize>
        <maxInitialPeersRange>32</maxInitialPeersRange>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="driver_tl_replay" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports><transport_id>loopback</transport_id></userTransports>
        <builtin>
          <metatrafficUnicastLocatorList>
            <locator><udpv4/></locator>
          </metatrafficUnicastLocatorList>
          <initialPeersList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </initialPeersList>
        </builtin>
        <!-- Cyclone DDS rejects the type objects of Fast DDS 3, and logs each. Names suffice. -->
        <propertiesPolicy><properties><property>
          <name>fastdds.type_propagation</name><value>disabled</value>
        </property></properties></propertiesPolicy>
      </rtps>
    </participant>
  </profiles>
</dds>
